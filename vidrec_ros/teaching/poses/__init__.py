"""Step 1: where the camera was for each frame."""
