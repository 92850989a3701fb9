"""Words in, words out, and no network."""
