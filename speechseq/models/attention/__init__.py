"""Attention decoders that users train, over a frozen encoder."""
