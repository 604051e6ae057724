"""The pages for people. They read across all the apps, and write only through operations."""
