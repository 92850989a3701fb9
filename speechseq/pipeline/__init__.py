"""One recording: transcribing, aligning, and the stages after recognition."""
