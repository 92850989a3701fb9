"""Data, augmentation and the one training loop. Most of it needs the `train` extra."""
