"""The commands for translation and image captions."""
