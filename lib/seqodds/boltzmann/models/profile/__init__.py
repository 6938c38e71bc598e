"""Profile HMMs in the Plan7 local multihit configuration."""
