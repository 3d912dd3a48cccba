"""Step 2: which pixels are the object."""
