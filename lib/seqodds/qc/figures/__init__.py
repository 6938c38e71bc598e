"""The report's pages, drawn from its numbers."""
