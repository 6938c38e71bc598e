"""P-values by importance sampling, written once against `protocol.Model`. Start at `tails.estimate_tails`."""
