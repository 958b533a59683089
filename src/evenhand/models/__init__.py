"""One adapter for each kind of model. Only `base` and `scripted` import without torch."""
