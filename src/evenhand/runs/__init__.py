"""The runner, the cache and the run folder."""
