"""Training translators and captioners. Needs the `train` extra."""
