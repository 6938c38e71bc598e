"""RNA secondary structure, under the nearest-neighbour energies of Turner 2004."""
