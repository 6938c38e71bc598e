"""From a tile of intensities to calls."""
