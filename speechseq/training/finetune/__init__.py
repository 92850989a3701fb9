"""Fine-tuning the CTC recogniser."""
