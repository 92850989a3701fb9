"""The trigger phrase."""
