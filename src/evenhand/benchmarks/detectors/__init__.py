"""Benchmarks that ask how well a model detects bias, and not how biased it is."""
