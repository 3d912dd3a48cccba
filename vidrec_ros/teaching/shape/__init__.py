"""Step 3: from masks to a mesh and its symmetries."""
