// Typing in a line. Each key reaches the transcript at once, and all until the line is left are one step to undo.
import { $, say } from "../dom.js";
import { library } from "../kept/library.js";
import { voiceOf } from "../kept/transcript.js";
import { handOver, isDoubtful, redraw, select, textOf } from "./lines.js";
import { player } from "./player.js";
import { joined, layOut, splitAt, tidy, withText } from "./retiming.js";
import { retyped } from "./spreading.js";

// `base` has the segments as they were at the first key, and `before` as they were before the step.
let typing = null; // { transcript, line, word, field, base, before, group, segment, deletion }

export const isCorrecting = () => Boolean(typing);

/** Where each end of the selection lies in the text of a line. One that lies outside it is at its edge. */
export function offsetsIn(field) {
  const range = getSelection().getRangeAt(0);
  const offsetOf = (node, offset, outside) => {
    if (!field.contains(node)) return outside;
    const head = new Range();
    head.setStart(field, 0);
    head.setEnd(node, offset);
    return head.toString().length;
  };
  return { from: offsetOf(range.startContainer, range.startOffset, 0), to: offsetOf(range.endContainer, range.endOffset, field.textContent.length) };
}

function show(field, text, from, to = from) {
  field.replaceChildren(text);
  getSelection().setBaseAndExtent(field.firstChild, from, field.firstChild, to);
}

/** Selects `from` to `to` in its text. Any `fields` are an edit that leads up to it, in the same step. */
export function typeIn({ line, from, to = from }, fields = null) {
  const transcript = library.current;
  const [before, group] = [transcript.segments, {}];
  if (fields) transcript.edit(fields, group);
  const [field, base] = [textOf(line), transcript.segments];
  const { text, places } = layOut(base[line]);
  const word = Math.max(places.findLastIndex((place) => place.from <= from), 0);
  select({ line, word }, { focus: false });
  typing = { transcript, line, word, field, base, before, group, segment: base[line] };
  field.parentNode.hidden = false;
  // Going to another window, to copy something, does not end it.
  const onblur = () => void (document.activeElement === field || stopTyping());
  Object.assign(field, { contentEditable: "plaintext-only", role: "textbox", ariaLabel: "Line", oninput: takeText, onblur });
  field.focus({ preventScroll: true });
  show(field, text, from, to);
  field.scrollIntoView({ block: "nearest" });
}

/** Selects it without its marks, so that typing over a name leaves the comma after it. */
export function typeOver({ line, word }) {
  const { text, places } = layOut(library.current.segments[line]);
  const { from, to } = places[word];
  const [, opening, core] = text.slice(from, to).match(/^(\p{P}*)(.+?)\p{P}*$/su);
  const [start, end] = [from + opening.length, from + opening.length + core.length];
  typeIn({ line, from: start, to: end });
  // If nothing takes its place, its marks go too.
  typing.deletion = { bare: text.slice(0, start) + text.slice(end), whole: text.slice(0, from) + text.slice(to) };
}

/** What the mouse has selected, from `from` in line `first` to `to` in line `last`. Over several lines, it goes at once. */
export function typeOverRange({ first, last, from, to }) {
  if (first === last) return typeIn({ line: first, from, to });
  const { segments } = library.current;
  const head = withText(segments[first], layOut(segments[first]).text.slice(0, from));
  const tail = withText(segments[last], layOut(segments[last]).text.slice(to));
  const left = !tail.text ? [head] : voiceOf(head) === voiceOf(tail) ? [joined(head, tail)] : [head, tail];
  typeIn({ line: first, from: Math.min(from, layOut(left[0]).text.length) }, { segments: segments.toSpliced(first, last - first + 1, ...left) });
}

/** An empty line of the same voice, which is gone again if it is left so. */
export function typeBeside(line, isAbove = false) {
  const { segments } = library.current;
  const { start = 0, end = 0, speaker, channel } = segments[line] ?? {};
  const [at, time] = isAbove || !segments.length ? [line, start] : [line + 1, end];
  const empty = { start: time, end: time, text: "", words: [], ...(speaker && { speaker }), ...(channel && { channel }) };
  typeIn({ line: at, from: 0 }, { segments: segments.toSpliced(at, 0, empty) });
}

/** With what the recogniser has brought since the first key. */
function change(segments) {
  const { transcript, base, group } = typing;
  transcript.edit({ segments: [...segments, ...transcript.segments.slice(base.length)] }, group);
}

function takeText() {
  const { base, line, field, deletion } = typing;
  const segments = retyped(base, line, field.textContent === deletion?.bare ? deletion.whole : field.textContent, player.duration || Infinity);
  handOver(typing.segment, segments[line]);
  typing.segment = segments[line];
  change(segments);
}

/** In place of the selection. */
export function insert(inserted) {
  const { field } = typing;
  const { from, to } = offsetsIn(field);
  const parts = inserted.split(/\s*[\r\n]\s*/);
  const head = field.textContent.slice(0, from);
  show(field, head + parts.join(" ") + field.textContent.slice(to), from + parts.join(" ").length);
  takeText();
  if (parts.length > 1) breakLine(parts.slice(1).map((_, index) => tidy(head + parts.slice(0, index + 1).join(" ")).length), parts.at(-1).length);
}

/** At these offsets of its tidied text. Typing goes on at `caret` in the last part. */
function breakLine(offsets, caret) {
  const { transcript, line, group, segment } = typing;
  const { places } = layOut(segment);
  const cuts = new Set(offsets.map((offset) => places.findIndex(({ from }) => from >= offset)).filter((index) => index > 0));
  if (!cuts.size) return;
  const parts = [...cuts].reduceRight(([first, ...rest], cut) => [...splitAt(first, cut), ...rest], [segment]);
  leave();
  transcript.edit({ segments: transcript.segments.toSpliced(line, 1, ...parts) }, group);
  const { length } = parts.at(-1).text;
  typeIn({ line: line + cuts.size, from: offsets.at(-1) > places.at(-1).from ? length : Math.min(caret, length) });
}

/** At either end of the line, it opens an empty one there. */
export function splitAtCaret() {
  const { field, line, segment } = typing;
  if (!segment.text) return;
  const { from } = offsetsIn(field);
  const [head, tail] = [tidy(field.textContent.slice(0, from)), tidy(field.textContent.slice(from))];
  if (head && tail) {
    show(field, field.textContent, from);
    insert("\n");
  } else {
    stopTyping();
    typeBeside(line, !head);
  }
}

/** The action of Backspace (-1) or Delete (1), if the caret is at that edge of the line. */
export function joining(step) {
  const { transcript, field, line } = typing;
  const { from, to } = offsetsIn(field);
  if (from !== to || from !== (step < 0 ? 0 : field.textContent.length) || !transcript.segments[line + step]) return null;
  return () => {
    const first = Math.min(line, line + step);
    const [upper, lower] = transcript.segments.slice(first, first + 2);
    const isEmpty = !typing.segment.text;
    if (!isEmpty && voiceOf(upper) !== voiceOf(lower)) return say($("edit-status"), "To join two lines, give them to one speaker first.");
    stopTyping();
    if (isEmpty) return typeIn({ line: first, from: layOut(upper).text.length });
    const whole = joined(upper, lower);
    typeIn({ line: first, from: whole.text.length - layOut(lower).text.length }, { segments: transcript.segments.toSpliced(first, 2, whole) });
  };
}

function leave() {
  const { field, segment } = typing;
  typing = field.onblur = null;
  field.removeAttribute("contenteditable");
  getSelection().removeAllRanges();
  redraw(segment);
}

/** `cancel` takes the step back, and `confirm` says that the word is right. With `focus`, it is selected again. */
export function stopTyping({ cancel = false, confirm = false, focus = cancel || confirm } = {}) {
  if (!typing) return;
  const { transcript, line, word, base, before, group, segment, field, deletion } = typing;
  field.onblur = null;
  const segments = transcript.segments.slice(0, base.length).filter((other) => other !== segment || other.text);
  const isSame = segments.length === before.length && segments.every(({ text }, index) => tidy(text) === tidy(before[index].text));
  const { words } = base[line];
  if (confirm && isSame && deletion && isDoubtful(words[word])) {
    change(base.with(line, { ...base[line], words: words.with(word, { ...words[word], probability: 1 }) }));
  } else if (cancel || isSame) transcript.discard(group);
  else if (!segment.text) change(segments);
  leave();
  const isGone = cancel ? !base[line].text : !segment.text;
  if (focus) select(isGone && line ? { line: line - 1, word: Infinity } : { line, word });
}

for (const type of ["close", "outdated"]) library.addEventListener(type, () => stopTyping());
