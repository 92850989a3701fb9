// The sound of a live transcript, which is also its clock.
import { WAV_HEADER_BYTES, rateOf, silenceOf, wavOf } from "../wav.js";
import { BLOCK_SECONDS } from "./microphone.js";

export const MOST_SECONDS = 3600; // 345 MB at 48 kHz

export class Tape {
  #blobs; // a browser can move them to the disk
  #blocks = [];
  #taken = 1; // of the blobs

  /** Goes on where the transcript ends. `rate` counts if it has no sound yet. */
  static async of({ recording, seconds }, rate) {
    return new Tape(recording ? await rateOf(recording) : rate, recording?.slice(WAV_HEADER_BYTES) ?? new Blob(), seconds);
  }

  constructor(rate, pcm, seconds) {
    this.rate = rate;
    this.keptSeconds = pcm.size / 2 / rate; // of what it began with
    this.seconds = Math.max(this.keptSeconds, seconds);
    this.#blobs = [new Blob([pcm, silenceOf(Math.max(this.#bytesIn(Math.min(this.seconds, MOST_SECONDS)) - pcm.size, 0))])];
  }

  #bytesIn(seconds) {
    return 2 * Math.round(seconds * this.rate);
  }

  /** Gives whether it has filled another second. */
  add(block) {
    if (this.seconds < MOST_SECONDS) this.#blocks.push(block);
    this.seconds += block.length / this.rate;
    if (this.#blocks.length * BLOCK_SECONDS < 1) return false;
    this.#blobs.push(new Blob(this.#blocks.splice(0)));
    return true;
  }

  /** What was added since the last piece, and how many bytes lie before it. */
  takePiece() {
    this.#blobs.push(new Blob(this.#blocks.splice(0)));
    const offset = this.#blobs.slice(0, this.#taken).reduce((sum, { size }) => sum + size, 0);
    const file = new Blob(this.#blobs.slice(this.#taken));
    this.#taken = this.#blobs.length;
    return { file, offset, rate: this.rate };
  }

  async blocksFrom(seconds) {
    const samples = new Int16Array(await this.#blobs[0].slice(this.#bytesIn(seconds)).arrayBuffer());
    const size = Math.round(this.rate * BLOCK_SECONDS);
    return Array.from({ length: Math.floor(samples.length / size) }, (_, index) => samples.subarray(index * size, (index + 1) * size));
  }

  get wav() {
    return wavOf(new Blob([...this.#blobs, ...this.#blocks]), this.rate);
  }
}
