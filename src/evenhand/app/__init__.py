"""The web app of `evenhand serve`."""
