"""Dictation: speech with spoken marks in, finished text out, and the shell that types it."""
