"""Tables of in-situ spots, long or wide, read as tiles."""
