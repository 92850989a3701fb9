"""Translation, image captions and the attention decoder."""
