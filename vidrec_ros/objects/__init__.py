"""The object model, which teaching fills and all else reads, and its file."""
