"""Sessions, devices and threads. Nothing here knows a model."""
