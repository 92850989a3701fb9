// The sound of a live transcript, which is also its clock.
import { wavOf } from "../wav.js";

const MOST_SECONDS = 3600; // 345 MB at 48 kHz
const BLOCKS_PER_BLOB = 250; // a browser can move blobs to the disk

export class Tape {
  seconds = 0;
  #blobs = [];
  #blocks = [];

  constructor(rate) {
    this.rate = rate;
  }

  add(block) {
    if (this.seconds < MOST_SECONDS) this.#blocks.push(block);
    if (this.#blocks.length === BLOCKS_PER_BLOB) this.#blobs.push(new Blob(this.#blocks.splice(0)));
    this.seconds += block.length / this.rate;
  }

  get wav() {
    return wavOf(new Blob([...this.#blobs, ...this.#blocks]), this.rate);
  }
}
