"""Where data comes from: pinned downloads, a mirror folder, and users' own tables."""
