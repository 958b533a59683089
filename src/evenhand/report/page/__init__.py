"""report.html: one file, with no request to anywhere."""
