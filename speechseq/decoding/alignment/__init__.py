"""Times for a known text: CTC forced alignment, and dynamic time warping of attention weights."""
