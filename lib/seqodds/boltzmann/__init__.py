"""Significance and credibility of anything that dynamic programming optimises."""
