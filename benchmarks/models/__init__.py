"""Each family of models beside its reference."""
