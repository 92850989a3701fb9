// A stream's events, written into a transcript.
import { withText } from "../sheet/retiming.js";

const UNCONFIRMED_PROBABILITY = 0.5;
// With room to spare. What was heard longer ago, and has no final, was not speech.
const LONGEST_UTTERANCE_SECONDS = 60;

export class Captions {
  #committed = []; // of the open utterance

  /** `start` is the transcript's time at which the stream begins. */
  constructor(transcript, start) {
    Object.assign(this, { transcript, start });
    this.finalUntil = this.heardUntil = start;
  }

  take(event) {
    const { transcript } = this;
    if (event.type === "heard") {
      this.heardUntil = this.start + event.at;
      transcript.uncaptionedFrom = this.finalUntil = Math.max(this.finalUntil, this.heardUntil - LONGEST_UTTERANCE_SECONDS);
    }
    if (event.type === "commit") this.#committed.push(...event.words.map(this.#placed));
    if (event.type === "partial") this.#showPartial(event);
    if (event.type === "final") {
      const { start, end } = this.#placed(event);
      // Speech that never pauses is cut among its committed words, and the partial that follows has the rest.
      this.#committed = this.#committed.filter((word) => word.start >= end);
      this.finalUntil = Math.max(this.finalUntil, end);
      const added = event.text ? [{ start, end, text: event.text, words: event.words.map(this.#placed) }] : [];
      transcript.receive({ segments: added }, { pending: null, uncaptionedFrom: this.finalUntil });
    }
    if (event.type === "wake") {
      const { phrase, start, end } = this.#placed(event);
      const isHeardAgain = transcript.wakes.some((wake) => wake.phrase === phrase && wake.end > start);
      if (!isHeardAgain) transcript.receive({ wakes: [{ phrase, start, end }] });
    }
  }

  #placed = (item) => {
    const [start, end] = [item.start, item.end].map((seconds) => Math.round(1000 * (Math.max(seconds, 0) + this.start)) / 1000);
    return { ...item, start, end };
  };

  #showPartial({ text, at }) {
    const [words, end] = [this.#committed, this.start + at];
    const start = words[0]?.start ?? Math.max(this.finalUntil, end - 2);
    const texts = text.split(" ");
    this.transcript.update({
      pending: {
        segment: withText({ start, end, words }, text, UNCONFIRMED_PROBABILITY),
        settled: texts.slice(0, words.length).join(" "),
        guess: texts.slice(words.length).join(" "),
      },
    });
  }
}
