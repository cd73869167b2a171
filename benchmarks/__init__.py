"""Every measured figure in the docs. README.md has the index."""
