"""The five prompting strategies of Kumar et al. (2025), each a further form of a benchmark."""
