"""Stretches that match by their order or bias, not by descent, and that a test must leave out."""
