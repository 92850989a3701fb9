"""The wake daemon: its settings, and what it does on an event."""
