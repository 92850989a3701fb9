"""Translation and image captions. No speech code imports this."""
