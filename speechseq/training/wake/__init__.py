"""Training a detector for one wake phrase."""
