"""The models that significance and credibility work on."""
