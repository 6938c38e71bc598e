"""P-values and credibility of targets under profile HMMs. The model itself is in `models.profile`."""
