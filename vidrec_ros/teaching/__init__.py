"""Recordings to a model: where the object is, from where it is seen, and what it looks like."""
