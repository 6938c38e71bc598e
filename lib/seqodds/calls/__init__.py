"""Called bases: the stored format, and what reads it."""
