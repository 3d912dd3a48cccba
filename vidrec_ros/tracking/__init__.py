"""FAST and KLT trajectories."""
