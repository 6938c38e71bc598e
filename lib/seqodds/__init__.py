"""Honest odds on sequence data: on each base called from raw intensities, and on each alignment."""

__version__ = "0.1.0"
