"""Search, windows, fusion and metric pose: one Recognizer for nodes and files alike."""
