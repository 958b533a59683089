"""HTML for the live page and for exports, which thus cannot disagree."""
