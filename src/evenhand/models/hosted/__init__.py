"""Models that answer from elsewhere: a service, a server, or a Python function."""
