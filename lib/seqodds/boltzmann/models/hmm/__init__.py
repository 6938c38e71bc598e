"""Any hidden Markov model that a user writes down."""
