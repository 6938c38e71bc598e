"""P-values and credibility of targets against profile HMMs: what `--profile` does, as a library."""
