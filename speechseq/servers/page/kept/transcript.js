// A transcript with its history. Segments, words and turns are as in a JSON result, and never changed in place.
import { movedSegments, movedTurns } from "./moves.js";
import { pack, unpack } from "./packing.js";

const MOST_UNDO_STEPS = 500;
const CONTENT = ["language", "turns", "warnings", "wakes", "pending", "uncaptionedFrom", "trustedBytes"];

// Not by crypto.randomUUID, which a page without HTTPS lacks.
export const createId = () => `${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 8)}`;

export const voiceOf = ({ channel, speaker }) => [channel && `Channel ${channel}`, speaker].filter(Boolean).join(", ");

const itemsOf = ({ segments, turns, wakes }) => [...segments, ...turns, ...wakes];
const withArrival = (state, { segments = [], turns = [], wakes = [] }) => ({
  segments: [...state.segments, ...state.moves.reduce(movedSegments, segments)],
  turns: [...state.turns, ...state.moves.reduce(movedTurns, turns)],
  wakes: [...state.wakes, ...wakes],
  moves: state.moves,
});

/** Sends "change", and "recording" when it gets another. */
export class Transcript extends EventTarget {
  id = createId();
  revision = null; // as this tab last loaded or saved it
  created = Date.now();
  name = "";
  isLive = false;
  language = "en";
  segments = [];
  turns = [];
  warnings = [];
  wakes = [];
  isPartial = false;
  pending = null; // live words that may still change: { segment, settled, guess }
  uncaptionedFrom = null; // the time from which a talk's sound still awaits its captions
  trustedBytes = null; // the size of the recording that is known to be its own
  // Not stored with the rest:
  recording = null;
  isRecording = false;
  isBehind = false; // its captions, by more than a moment
  stop = null; // while it is being read or spoken
  moves = []; // of speakers, for what is still to be read
  changeCount = 0;
  #arrivals = [];
  #done = [];
  #undone = [];

  constructor({ history, ...fields }) {
    super();
    Object.assign(this, fields);
    this.#unpack(history, this);
  }

  /** For what cannot be undone. */
  update(fields) {
    this.changeCount++;
    this.#announce(fields);
  }

  #announce(fields) {
    Object.assign(this, fields);
    if (fields.recording) this.dispatchEvent(new Event("recording"));
    this.dispatchEvent(new Event("change"));
  }

  /** The segments, turns and wakes that the recogniser brings. No undoing takes them away. */
  receive(arrival, fields = {}) {
    this.#arrivals.push(arrival);
    this.update({ ...withArrival(this, arrival), ...fields });
  }

  /** Becomes what another tab has made of it. Segments that are the same stay, and with them their rows. */
  adopt({ history, ...fields }) {
    const known = new Map(this.segments.map((segment) => [JSON.stringify(segment), segment]));
    fields.segments = fields.segments.map((segment) => known.get(JSON.stringify(segment)) ?? segment);
    this.#unpack(history, fields);
    this.#announce(fields);
  }

  /** What is stored of it, besides its entry. */
  get content() {
    const content = Object.fromEntries(CONTENT.map((name) => [name, this[name]]));
    content.segments = this.segments.filter(({ text }) => text);
    const steps = [...this.#done, ...this.#undone].map(({ group, ...step }) => step);
    const packed = pack([...steps, ...(steps.length ? this.#arrivals : [])], itemsOf(content));
    return { ...content, history: { ...packed, done: this.#done.length, undone: this.#undone.length } };
  }

  #unpack(history, content) {
    this.#arrivals = history ? unpack(history, itemsOf(content)) : [];
    this.#done = this.#arrivals.splice(0, history?.done ?? 0);
    this.#undone = this.#arrivals.splice(0, history?.undone ?? 0);
  }

  /** Edits in a row with the same `group` are undone together. */
  edit(fields, group = null) {
    if (!group || this.#done.at(-1)?.group !== group) this.#done.push({ ...this.#snapshot(), group });
    this.#done.splice(0, this.#done.length - MOST_UNDO_STEPS);
    this.#undone = [];
    this.update(fields);
  }

  /** Takes back a group of edits, and leaves nothing to redo. */
  discard(group) {
    if (this.#done.at(-1)?.group === group) this.#restore(this.#done.pop());
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  undo() {
    this.#step(this.#done, this.#undone);
  }

  redo() {
    this.#step(this.#undone, this.#done);
  }

  #step(from, to) {
    if (!from.length) return;
    to.push(this.#snapshot());
    this.#restore(from.pop());
  }

  #snapshot() {
    const { segments, turns, wakes, moves } = this;
    return { segments, turns, wakes, moves, arrived: this.#arrivals.length };
  }

  #restore({ arrived, group, ...state }) {
    this.update(this.#arrivals.slice(arrived).reduce(withArrival, state));
  }

  /** With the words that are still open, and without lines that were emptied. */
  get spoken() {
    return [...this.segments, this.pending?.segment].filter((segment) => segment?.text);
  }

  get seconds() {
    return this.spoken.at(-1)?.end ?? 0;
  }

  get isIncomplete() {
    return this.isPartial || this.isBehind;
  }

  get speakers() {
    return [...new Set(this.spoken.map(({ speaker }) => speaker))].filter(Boolean);
  }
}
