"""Writing Docs in each corpus format."""
