"""OpenAI's Whisper, as a recogniser and as the language identifier of other models."""
