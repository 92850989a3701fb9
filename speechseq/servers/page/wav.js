/** `pcm` is a blob of 16-bit mono samples. */
export function wavOf(pcm, rate) {
  const sizeAndFormat = new Uint32Array([16, 0x10001, rate, 2 * rate, 0x100002]);
  const parts = ["RIFF", Uint32Array.of(36 + pcm.size), "WAVEfmt ", sizeAndFormat, "data", Uint32Array.of(pcm.size), pcm];
  return new Blob(parts, { type: "audio/wav" });
}
