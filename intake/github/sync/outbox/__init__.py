"""What is due to be written, worked out from committed work, so that no grant pays for it.

Each issue's row has a digest of what GitHub was last told. A write whose reply was lost leaves the
row as it was, and is looked for on GitHub before it is made again.
"""
