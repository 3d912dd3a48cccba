"""Replaying recordings, comparing the results with the truth, and the report."""
