"""Step 4: from views to what the search compares with."""
