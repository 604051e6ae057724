"""Which lines of which files a checkout has changed, told without any of their text.

`shape`, `comparing` and `globs` run no git and read no file, so the server uses them too.
"""
