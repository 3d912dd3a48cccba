"""A CAD model or a scan, as a source of posed views."""
