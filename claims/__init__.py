"""The claim: who is building a project or an issue."""
