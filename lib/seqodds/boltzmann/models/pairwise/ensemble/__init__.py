"""The Boltzmann ensemble of the alignments of two sequences."""
