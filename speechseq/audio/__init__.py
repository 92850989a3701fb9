"""Decoding, the microphone, resampling and the spectrogram."""
