"""Transcripts as text, Markdown, JSON and subtitles."""
