"""Paired comparison of runs, rankings, and the gate."""
