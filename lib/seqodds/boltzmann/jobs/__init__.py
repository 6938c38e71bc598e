"""Which pairs of sequences get credibility limits: all of them, those in a table, or those a user aligned."""
