"""Numbers, punctuation and capitals."""
