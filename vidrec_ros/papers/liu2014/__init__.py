"""Class from a short video, after Liu et al. (2014). docs/methods.md maps their equations to this code."""
