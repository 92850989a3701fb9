"""Training an attention decoder."""
