"""The benchmarks: one file each, with no torch, no network and no resampling loop."""
