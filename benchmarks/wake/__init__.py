"""Wake phrases and commands."""
