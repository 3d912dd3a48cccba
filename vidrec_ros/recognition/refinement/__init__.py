"""One optimiser over a list of modalities."""
