"""Marks documents with detectors, and trains them."""
