def edit(path, line, digest="aaaa", **more):
    """One line of a file is rewritten."""
    return {
        "path": path,
        "old_path": path,
        "base_blob": "b10b",
        "mode": "100644",
        "edit": "lines",
        "digest": digest,
        "hunks": [[line - 1, 1, 1, digest]],
        "cut": False,
        "changed_in": [],
        "uncommitted": True,
        **more,
    }


def footprint(*files, **more):
    return {
        "repository": ["0e90"],
        "base": "ba5e",
        "base_is_guessed": False,
        "commits": [],
        "files": list(files),
        "files_left_out": 0,
        "cut": False,
        **more,
    }
