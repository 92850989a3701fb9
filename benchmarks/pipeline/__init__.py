"""Transcribing, aligning and diarizing whole recordings."""
