"""Data, augmentation and the one training loop. Needs the `train` extra."""
