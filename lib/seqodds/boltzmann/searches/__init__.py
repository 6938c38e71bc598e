"""Searches of a database: the hits that another tool found, and a screen of our own."""
