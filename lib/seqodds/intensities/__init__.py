"""Files of raw intensities, read as tiles."""
