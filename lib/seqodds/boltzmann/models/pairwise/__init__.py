"""Pairwise alignment: the optimum, its null of random pairs, and its Boltzmann ensemble."""
