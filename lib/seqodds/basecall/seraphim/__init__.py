"""The published model of Corrada Bravo and Irizarry (2009)."""
