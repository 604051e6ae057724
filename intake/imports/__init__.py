"""Importing issues and cases. `three_way_merge` and `held_work` say what an import may change."""
