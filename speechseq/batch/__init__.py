"""Many files: naming outputs, the archive's record, and Ray."""
