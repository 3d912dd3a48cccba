"""Detection, refinement and tracks: one Recognizer for nodes and files alike."""
