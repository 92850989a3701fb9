// The keyboard and the mouse in the transcript: moving, typing in a line, undoing.
import { $, isTyping, say } from "../dom.js";
import { library } from "../kept/library.js";
import { handOver, isDoubtful, placeOf, placesFrom, redraw, select, selected, textOf, wordAt } from "./lines.js";
import { playFrom, seekTo, togglePlaying } from "./player.js";
import { layOut, splitAt, tidy, withText } from "./retiming.js";

const LEAD_IN_SECONDS = 0.5;
const lines = $("lines");
let typing = null; // { transcript, place, field, original, segment }

export const isCorrecting = () => Boolean(typing);

/** The whole line can be typed in, with the word selected. Each key reaches the transcript at once. */
function startTyping(place) {
  if (!wordAt(place)) return;
  const transcript = library.current;
  const [field, original] = [textOf(place.line), transcript.segments[place.line]];
  const { text, places } = layOut(original);
  select(place, { focus: false });
  typing = { transcript, place, field, original, segment: original };
  field.contentEditable = "plaintext-only";
  Object.assign(field, { role: "textbox", ariaLabel: "Line", textContent: text, oninput: takeText, onblur: stopTyping });
  field.focus({ preventScroll: true });
  // Without its marks, so that typing over a name leaves the comma after it.
  const { from, to } = places[place.word];
  const [, opening, core] = text.slice(from, to).match(/^(\p{P}*)(.+?)\p{P}*$/su);
  getSelection().setBaseAndExtent(field.firstChild, from + opening.length, field.firstChild, from + opening.length + core.length);
}

function takeText() {
  change(withText(typing.original, typing.field.textContent));
}

function change(segment) {
  handOver(typing.segment, segment);
  const before = typing.segment;
  typing.segment = segment;
  typing.transcript.replace(before, [segment], typing);
}

function stopTyping({ cancel = false, confirm = false } = {}) {
  if (!typing) return;
  const { transcript, place, field, original } = typing;
  field.onblur = null;
  const isSame = tidy(field.textContent) === layOut(original).text;
  const sure = (word, index) => (index === place.word ? { ...word, probability: 1 } : word);
  if (confirm && isSame && isDoubtful(original.words[place.word])) change({ ...original, words: original.words.map(sure) });
  else if (cancel || isSame) transcript.discard(typing);
  const { segment } = typing;
  typing = null;
  field.removeAttribute("contenteditable");
  redraw(segment);
  if (cancel || confirm) select(place);
}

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
  const segment = library.current.segments[place.line];
  library.current.replace(segment, splitAt(segment, place.word));
  select({ line: place.line + 1, word: 0 });
}

/** Shows where it happened, since that may be out of view. */
function stepHistory(isRedo) {
  const transcript = library.current;
  const before = transcript.segments;
  if (isRedo) transcript.redo();
  else transcript.undo();
  const line = transcript.segments.findIndex((segment, index) => segment !== before[index]);
  if (line < 0) return;
  const word = transcript.segments[line].words.findIndex((word, index) => word !== before[line]?.words[index]);
  select({ line, word: Math.max(word, 0) }, { focus: false });
}

function deleteWord(place) {
  const segment = library.current.segments[place.line];
  const { text, places } = layOut(segment);
  const { from, to } = places[place.word];
  const { alternatives, ...rest } = segment;
  const words = segment.words.toSpliced(place.word, 1);
  library.current.replace(segment, [{ ...rest, text: tidy(text.slice(0, from) + text.slice(to)), words }]);
}

function actionOnWord({ key, shiftKey }, place) {
  const move = (from, step) => () => select(placesFrom(from, step).next().value);
  return {
    ArrowLeft: move(place, -1),
    ArrowRight: move(place, 1),
    ArrowUp: () => select({ ...(placesFrom({ ...place, word: 0 }, -1).next().value ?? place), word: 0 }),
    ArrowDown: move({ ...place, word: Infinity }, 1),
    Home: move({ line: 0, word: -1 }, 1),
    End: move({ line: library.current.segments.length - 1, word: Infinity }, -1),
    Enter: shiftKey ? split : () => playFrom(wordAt(place).start),
    F2: () => startTyping(place),
    Delete: () => deleteWord(place),
    Backspace: () => deleteWord(place),
  }[key];
}

function actionOnLine({ key }) {
  return { Enter: () => stopTyping({ confirm: true }), Escape: () => stopTyping({ cancel: true }) }[key];
}

function actionAnywhere({ key, code, shiftKey, ctrlKey, metaKey, altKey, target }) {
  if (key === "F8") return () => (stopTyping(), goToDoubtful(shiftKey ? -1 : 1));
  if (code === "Space" && ctrlKey) return togglePlaying;
  if (key === " " && target === $("speed")) return togglePlaying;
  if (isTyping(target) || target.closest("dialog")) return null;
  if (key === " " && !target.matches("button, video")) return togglePlaying;
  if (!(ctrlKey || metaKey) || altKey) return null;
  return { z: () => stepHistory(shiftKey), y: () => stepHistory(true) }[key.toLowerCase()];
}

document.addEventListener("keydown", (event) => {
  if (!library.current || event.isComposing) return;
  const place = event.target.matches(".word") && placeOf(event.target);
  const isShortcut = event.metaKey || event.ctrlKey !== event.altKey; // both together are AltGr
  const action = actionAnywhere(event) ?? (typing ? actionOnLine(event) : place && !isShortcut && actionOnWord(event, place));
  if (action) {
    event.preventDefault();
    action();
  } else if (place && !isShortcut && (event.key.length === 1 || ["Dead", "Process"].includes(event.key))) {
    startTyping(place); // the key itself then lands in the line
  }
});
lines.addEventListener("click", ({ target, detail }) => {
  if (!target.matches(".word") || (detail === 1 && !getSelection().isCollapsed)) return;
  const place = placeOf(target);
  if (detail > 1) return startTyping(place);
  select(place);
  playFrom(wordAt(place).start);
});
// A button that was clicked would keep the focus, and Space would press it again.
document.addEventListener("click", ({ target, detail }) => detail && target.closest("button:not(#talk)")?.blur());
lines.addEventListener("focusin", () => (lines.dataset.visited = "yes"));
library.addEventListener("close", () => {
  stopTyping();
  delete lines.dataset.visited;
});

$("undo").onclick = () => stepHistory(false);
$("redo").onclick = () => stepHistory(true);
$("correct").onclick = () => startTyping(selected());
$("next-doubtful").onclick = () => goToDoubtful(1);
$("split").onclick = split;
$("clear").onclick = () => library.current.edit({ segments: [], wakes: [] });
