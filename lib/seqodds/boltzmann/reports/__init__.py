"""Tables and figures of p-values and credibility."""
