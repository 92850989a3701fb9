export const WAV_HEADER_BYTES = 44;

/** `pcm` is a blob of 16-bit mono samples. */
export function wavOf(pcm, rate) {
  const sizeAndFormat = new Uint32Array([16, 0x10001, rate, 2 * rate, 0x100002]);
  const parts = ["RIFF", Uint32Array.of(36 + pcm.size), "WAVEfmt ", sizeAndFormat, "data", Uint32Array.of(pcm.size), pcm];
  return new Blob(parts, { type: "audio/wav" });
}

/** Only for what `wavOf` has made. */
export const rateOf = async (wav) => new Uint32Array(await wav.slice(24, 28).arrayBuffer())[0];

export function silenceOf(bytes) {
  const part = new Blob([new Uint8Array(Math.min(bytes, 2 ** 20))]);
  return new Blob(Array(Math.ceil(bytes / 2 ** 20)).fill(part)).slice(0, bytes);
}
