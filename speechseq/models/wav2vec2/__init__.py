"""Meta's wav2vec 2.0 with a CTC head: raw samples in, letters out."""
