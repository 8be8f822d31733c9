"""The language of specs and project files, and how their layers merge."""
