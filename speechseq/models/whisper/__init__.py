"""OpenAI's Whisper, as a recogniser and as the source of punctuation for other models."""
