"""Shows runs and their progress. It computes no statistics."""
