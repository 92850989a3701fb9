"""Fine-tuning, and training a recogniser."""
