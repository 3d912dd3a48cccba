"""Teach an object from a recording; recognise its class, viewpoint and pose in video."""

from pkgutil import extend_path

# The generated `msg`, `srv` and `action` packages live in another folder of this name.
__path__ = extend_path(__path__, __name__)
