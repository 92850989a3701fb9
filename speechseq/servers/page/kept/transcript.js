// A transcript with its history. Segments, words and turns are as in a JSON result, and never changed in place.

const MOST_UNDO_STEPS = 500;

// Not by crypto.randomUUID, which a page without HTTPS lacks.
export const createId = () => `${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 8)}`;

export const voiceOf = ({ channel, speaker }) => [channel && `Channel ${channel}`, speaker].filter(Boolean).join(", ");

/** A segment, word or turn with a speaker's new name. It is the same object if that speaker has no part in it. */
export function renamed(item, [old, speaker]) {
  if (![item, ...(item.words ?? [])].some((part) => part.speaker === old)) return item;
  const words = item.words && { words: item.words.map((word) => renamed(word, [old, speaker])) };
  return { ...item, ...words, ...(item.speaker === old && { speaker }) };
}

/** Sends "change", and "recording" when it gets another. */
export class Transcript extends EventTarget {
  id = createId();
  created = Date.now();
  name = "";
  isLive = false;
  language = "en";
  segments = [];
  turns = [];
  warnings = [];
  wakes = [];
  isPartial = false;
  // Not stored with the rest:
  recording = null;
  pending = null; // live words that may still change: { segment, settled, guess }
  stop = null; // while it is being read or spoken
  renames = []; // [old, new] names of speakers, for what is still to be read
  changeCount = 0;
  #done = [];
  #undone = [];

  constructor(fields) {
    super();
    Object.assign(this, fields);
  }

  /** For what the recogniser brings, which cannot be undone. */
  update(fields) {
    Object.assign(this, fields);
    this.changeCount++;
    if (fields.recording) this.dispatchEvent(new Event("recording"));
    this.dispatchEvent(new Event("change"));
  }

  append(segment) {
    this.update({ segments: [...this.segments, segment] });
  }

  /** Edits in a row with the same `group` are undone together. */
  edit(fields, group = null) {
    const last = this.#done.at(-1);
    const source = group && last?.group === group ? this.#rewind(this.#done.pop()) : this;
    const before = Object.fromEntries(Object.keys(fields).map((name) => [name, source[name]]));
    this.#done.push({ before, after: fields, group });
    this.#done.splice(0, this.#done.length - MOST_UNDO_STEPS);
    this.#undone = [];
    this.update(fields);
  }

  replace(segment, replacements, group) {
    this.edit({ segments: this.segments.flatMap((other) => (other === segment ? replacements : other)) }, group);
  }

  /** Takes back a group of edits, and leaves nothing to redo. */
  discard(group) {
    if (this.#done.at(-1)?.group === group) this.update(this.#rewind(this.#done.pop()));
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
    const step = from.pop();
    if (!step) return;
    to.push({ before: step.after, after: step.before });
    this.update(this.#rewind(step));
  }

  /** The lists as they were before the step. What the recogniser has added to their ends since then stays. */
  #rewind({ before, after }) {
    const rewound = Object.keys(before).map((name) => [name, [...before[name], ...this[name].slice(after[name].length)]]);
    return Object.fromEntries(rewound);
  }

  /** With the words that are still open, and without lines that were emptied. */
  get spoken() {
    return [...this.segments, this.pending?.segment].filter((segment) => segment?.text);
  }

  get speakers() {
    return [...new Set(this.spoken.map(({ speaker }) => speaker))].filter(Boolean);
  }
}
