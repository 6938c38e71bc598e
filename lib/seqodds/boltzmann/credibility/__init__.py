"""How far the solutions of a Boltzmann ensemble lie from a chosen one (Newberg and Lawrence, 2009)."""
