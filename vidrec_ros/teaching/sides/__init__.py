"""Recordings of one object on different resting sides, brought into one frame."""
