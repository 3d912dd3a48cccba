"""Viewpoint from a short video, after Mei et al. (2009). docs/methods.md maps their equations to this code."""
