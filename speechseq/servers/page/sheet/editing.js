// The keyboard and the mouse in the transcript: moving, starting to type, the clipboard, undoing.
import { $, isTyping, say } from "../dom.js";
import { library } from "../kept/library.js";
import { isDoubtful, placeOf, placesFrom, select, selected, textOf, wordAt } from "./lines.js";
import { playFrom, seekTo, togglePlaying } from "./player.js";
import { layOut, splitAt } from "./retiming.js";
import { insert, isCorrecting, joining, offsetsIn, splitAtCaret, stopTyping, typeBeside, typeIn, typeOver, typeOverRange } from "./typing.js";

const LEAD_IN_SECONDS = 0.5;
const lines = $("lines");

function goToDoubtful(step) {
  const { segments } = library.current;
  const start = step > 0 ? { line: 0, word: -1 } : { line: segments.length - 1, word: Infinity };
  // Until a word has been visited, the first is not passed over.
  const after = lines.dataset.visited ? placesFrom(selected() ?? start, step) : [];
  const place = [...after, ...placesFrom(start, step)].find((place) => isDoubtful(wordAt(place)));
  if (!place) return say($("edit-status"), "No doubtful words are left.");
  select(place);
  seekTo(wordAt(place).start - LEAD_IN_SECONDS);
}

function split() {
  const place = selected();
  if (!place?.word) return say($("edit-status"), "Select the word that should start the new line.");
  const { segments } = library.current;
  library.current.edit({ segments: segments.toSpliced(place.line, 1, ...splitAt(segments[place.line], place.word)) });
  select({ line: place.line + 1, word: 0 });
}

/** Shows where it happened, since that may be out of view. */
function stepHistory(isRedo) {
  stopTyping({ focus: true });
  const transcript = library.current;
  const before = transcript.segments;
  if (isRedo) transcript.redo();
  else transcript.undo();
  const line = transcript.segments.findIndex((segment, index) => segment !== before[index]);
  if (line < 0) return;
  const word = transcript.segments[line].words.findIndex((word, index) => word !== before[line]?.words[index]);
  select({ line, word: Math.max(word, 0) }, { focus: lines.contains(document.activeElement) });
}

/** What the mouse has selected in the transcript, if anything. */
function selectedRange() {
  const selection = getSelection();
  if (selection.isCollapsed || !lines.contains(selection.anchorNode)) return null;
  const isSelected = (_, line) => {
    const { from, to } = selection.getRangeAt(0).intersectsNode(textOf(line)) ? offsetsIn(textOf(line)) : {};
    return to > from;
  };
  const [first, last] = [library.current.segments.findIndex(isSelected), library.current.segments.findLastIndex(isSelected)];
  return first < 0 ? null : { first, last, from: offsetsIn(textOf(first)).from, to: offsetsIn(textOf(last)).to };
}

/** Starts typing over the mouse's selection or else the focused word. Gives whether there is now a line to type in. */
function startTyping({ target }) {
  if (isCorrecting()) return true;
  if (!library.current || (target instanceof Element && (isTyping(target) || target.closest("dialog")))) return false;
  const range = selectedRange();
  if (range) typeOverRange(range);
  else if (document.activeElement.matches(".word")) typeOver(placeOf(document.activeElement));
  return isCorrecting();
}

function actionOnWord({ key, shiftKey }, place) {
  const move = (from, step) => () => select(placesFrom(from, step).next().value);
  const splitBefore = () => {
    typeIn({ line: place.line, from: layOut(library.current.segments[place.line]).places[place.word].from });
    splitAtCaret();
  };
  return {
    ArrowLeft: move(place, -1),
    ArrowRight: move(place, 1),
    ArrowUp: () => select({ ...(placesFrom({ ...place, word: 0 }, -1).next().value ?? place), word: 0 }),
    ArrowDown: move({ ...place, word: Infinity }, 1),
    Home: move({ line: 0, word: -1 }, 1),
    End: move({ line: library.current.segments.length - 1, word: Infinity }, -1),
    Enter: shiftKey ? splitBefore : () => playFrom(wordAt(place).start),
    F2: () => typeOver(place),
  }[key];
}

function actionOnLine({ key, shiftKey }) {
  if (key === "Backspace" || key === "Delete") return joining(key === "Delete" ? 1 : -1);
  return { Enter: shiftKey ? splitAtCaret : () => stopTyping({ confirm: true }), Escape: () => stopTyping({ cancel: true }) }[key];
}

function actionAnywhere({ key, code, shiftKey, ctrlKey, metaKey, altKey, target }) {
  if (key === "F8") return () => (stopTyping(), goToDoubtful(shiftKey ? -1 : 1));
  if (code === "Space" && ctrlKey) return togglePlaying;
  if (key === " " && target === $("speed")) return togglePlaying;
  if ((isTyping(target) && !isCorrecting()) || target.closest("dialog")) return null;
  if (key === " " && !isCorrecting() && !target.matches("button, video")) return togglePlaying;
  if (!(ctrlKey || metaKey) || altKey) return null;
  // By its place, where the layout has no Latin letters.
  const letter = /^[a-z]$/i.test(key) ? key : code.replace("Key", "");
  return { z: () => stepHistory(shiftKey), y: () => stepHistory(true) }[letter.toLowerCase()];
}

document.addEventListener("keydown", (event) => {
  if (!library.current || event.isComposing) return;
  const { key, target } = event;
  const isShortcut = event.metaKey || event.ctrlKey !== event.altKey; // both together are AltGr
  const place = target.matches(".word") && !isShortcut && placeOf(target);
  const action = actionAnywhere(event) ?? (isCorrecting() ? actionOnLine(event) : place && actionOnWord(event, place));
  if (action) {
    event.preventDefault();
    action();
  } else if (isCorrecting()) {
    return;
  } else if (key === "Backspace" || key === "Delete") {
    if (!startTyping(event)) return;
    event.preventDefault();
    insert("");
  } else if (!isShortcut && key !== " " && (key.length === 1 || ["Dead", "Process"].includes(key))) {
    startTyping(event); // the key itself then lands in the line
  }
});
document.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  if (!text || !startTyping(event)) return;
  event.preventDefault();
  insert(text);
});
for (const type of ["copy", "cut"]) {
  document.addEventListener(type, (event) => {
    const word = document.activeElement.matches(".word") && document.activeElement.textContent;
    const text = getSelection().toString() || word;
    if (isCorrecting() || !text || !(type === "cut" ? startTyping(event) : word)) return;
    event.preventDefault();
    event.clipboardData.setData("text/plain", (type === "cut" && getSelection().toString()) || text);
    if (type === "cut") insert("");
  });
}
lines.addEventListener("click", ({ target, detail }) => {
  if (!target.matches(".word") || (detail === 1 && !getSelection().isCollapsed)) return;
  const place = placeOf(target);
  if (detail > 1) return typeOver(place);
  select(place);
  playFrom(wordAt(place).start);
});
// A button that was clicked would keep the focus, and Space would press it again.
document.addEventListener("click", ({ target, detail }) => detail && target.closest("button:not(#talk)")?.blur());
lines.addEventListener("focusin", () => (lines.dataset.visited = "yes"));
library.addEventListener("close", () => delete lines.dataset.visited);

$("undo").onclick = () => stepHistory(false);
$("redo").onclick = () => stepHistory(true);
$("correct").onclick = () => selected() && typeOver(selected());
$("next-doubtful").onclick = () => goToDoubtful(1);
$("add-line").onclick = () => typeBeside(selected()?.line ?? 0);
$("split").onclick = split;
$("clear").onclick = () => {
  if (confirm("Clear all the text of this talk? Undo can bring it back.")) library.current.edit({ segments: [], wakes: [] });
};
