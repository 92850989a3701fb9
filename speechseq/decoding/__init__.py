"""CTC, transducer and attention searches, biasing and alignment: arrays in, hypotheses out."""
