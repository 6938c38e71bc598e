"""Microscope images of in-situ sequencing, measured as a table of spots."""
