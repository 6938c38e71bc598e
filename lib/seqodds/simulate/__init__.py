"""Simulated tiles whose true bases are known: `tile.simulate_tile(settings.Settings(...), seed)`."""
