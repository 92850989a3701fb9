// The open transcript as elements, and the word that is selected. Only segments that changed are drawn again.
import { $, clock, element } from "../dom.js";
import { library } from "../kept/library.js";
import { voiceOf } from "../kept/transcript.js";
import { layOut } from "./retiming.js";

const DOUBTFUL_BELOW = 0.7;
const SPEAKER_COLOURS = 6;

const lines = $("lines");
let rows = new Map(); // by segment or wake
const items = new WeakMap(); // by row
let colours = new Map();
// A place is { line, word }: the indices of a segment and of a word in it.
let selection = { line: 0, word: 0 };
let tabStop = null;

export const isDoubtful = (word) => word.probability < DOUBTFUL_BELOW;
export const wordAt = (place) => place && library.current.segments[place.line]?.words[place.word];
export const textOf = (line) => rows.get(library.current.segments[line])?.lastChild;
export const spanAt = (place) => place && textOf(place.line)?.children[place.word];

export function placeOf(node) {
  const row = node.closest(".line");
  const line = library.current.segments.indexOf(items.get(row));
  return line < 0 ? null : { line, word: Math.max([...row.lastChild.children].indexOf(node), 0) };
}

/** The places of all words after `place` or, with a `step` of -1, before it. */
export function* placesFrom({ line, word }, step = 1) {
  const { segments } = library.current;
  for (let at = line; segments[at]; at += step) {
    const { words } = segments[at];
    let index = at === line ? Math.min(word + step, step > 0 ? Infinity : words.length - 1) : step > 0 ? 0 : words.length - 1;
    for (; words[index]; index += step) yield { line: at, word: index };
  }
}

/** The selected word or, if an edit has removed it, the nearest. */
export function selected() {
  if (wordAt(selection)) return selection;
  const line = Math.min(selection.line, library.current.segments.length - 1);
  return placesFrom({ line, word: Infinity }, -1).next().value ?? placesFrom({ line: 0, word: -1 }).next().value;
}

export function select(place, { focus = true } = {}) {
  selection = place ?? selection;
  if (focus && lines.contains(getSelection().anchorNode)) getSelection().removeAllRanges(); // or typing would replace that
  markSelection();
  if (focus) tabStop?.focus({ preventScroll: true });
  if (tabStop && !isInView(tabStop)) scrollTo(tabStop);
}

export function isInView(span) {
  const [box, { top, bottom }] = [$("transcript").getBoundingClientRect(), span.getBoundingClientRect()];
  return top >= box.top && bottom <= box.bottom;
}

/** Near the top, to show what comes next. Lines have only a guessed height until they are near, hence twice. */
export function scrollTo(span) {
  const box = $("transcript");
  for (let pass = 0; pass < 2; pass++) {
    box.scrollTop += span.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 4;
  }
}

/** The row that is being typed in must outlive its segment. */
export function handOver(segment, successor) {
  rows.set(successor, rows.get(segment));
  items.set(rows.get(segment), successor);
}

export function redraw(segment) {
  rows.delete(segment);
  library.dispatchEvent(new Event("change")); // also for those who mark words
}

function draw() {
  const { segments = [], wakes = [], pending } = library.current ?? {};
  $("settled").textContent = pending?.settled ?? "";
  $("guess").textContent = pending?.guess ?? "";
  const all = wakes.length ? [...segments, ...wakes].sort((first, second) => first.start - second.start) : segments;
  const hadFocus = lines.contains(document.activeElement);
  rows = new Map(all.map((item) => [item, rows.get(item) ?? rowOf(item)]));
  const wanted = new Set(rows.values());
  for (const row of [...lines.children]) if (!wanted.has(row)) row.remove();
  let next = lines.firstChild;
  for (const row of wanted) {
    if (row === next) next = row.nextSibling;
    else lines.insertBefore(row, next);
  }
  if (!library.current) return;
  markSelection();
  if (hadFocus && !lines.contains(document.activeElement)) tabStop?.focus({ preventScroll: true });
}

/** One stop for Tab in all, or a long transcript would trap the keyboard. */
function markSelection() {
  const span = lines.querySelector("[contenteditable]") ? null : spanAt(selected());
  if (span === tabStop) return;
  span?.setAttribute("tabindex", "0");
  tabStop?.removeAttribute("tabindex");
  tabStop = span;
}

function rowOf(item) {
  if (item.phrase) return element("p", { className: "wake" }, element("mark", {}, `${item.phrase} · ${clock(item.start)}`));
  const row = element("p", { className: "line", hidden: !item.words.length }, element("time", { title: "Set this line’s times" }, clock(item.start)));
  const label = voiceOf(item);
  if (label) {
    if (!colours.has(label)) colours.set(label, colours.size % SPEAKER_COLOURS);
    lines.style.setProperty("--longest-name", Math.max(...[...colours.keys()].map(({ length }) => length)));
    const className = `speaker colour-${colours.get(label)}`;
    row.append(element("button", { className, tabIndex: -1, title: "Rename or reassign" }, label));
  }
  const words = element("span", { className: "words", dir: "auto" });
  const { text, places } = layOut(item);
  item.words.forEach((word, index) => {
    const span = element("span", { className: "word", role: "button" }, word.word);
    span.title = `${clock(word.start)}, ${Math.round(100 * word.probability)}% sure${word.overlap ? ", spoken over" : ""}`;
    span.classList.toggle("doubtful", isDoubtful(word));
    span.classList.toggle("overlap", Boolean(word.overlap));
    words.append(text.slice(places[index - 1]?.to ?? 0, places[index].from), span);
  });
  row.append(words);
  items.set(row, item);
  return row;
}

library.addEventListener("change", draw);
library.addEventListener("open", () => {
  [selection, colours, rows] = [{ line: 0, word: 0 }, new Map(), new Map()];
  draw();
});
