"""Network definitions. Only `architecture` can be imported without torch."""
