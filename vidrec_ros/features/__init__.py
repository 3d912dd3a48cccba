"""Descriptors, hand-made and learned."""
