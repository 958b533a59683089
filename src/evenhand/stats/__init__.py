"""Intervals, tests and samples: arrays in, numbers out."""
