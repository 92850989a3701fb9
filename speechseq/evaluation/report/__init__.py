"""Results as tables, pictures and an HTML page."""
