// Find and replace. Case is ignored, and a match may span the words of a line.
import { $, counted, say } from "../dom.js";
import { library } from "../kept/library.js";
import { select, spanAt } from "./lines.js";
import { UNSPACED, escapeRegExp, layOut, tidy } from "./retiming.js";
import { retyped } from "./spreading.js";

const MOST_MARKED = 1000;
let matches = []; // { line, from, to, words }
let at = 0;
let searched = null; // the segments
let marked = [];

function buildPattern() {
  const text = escapeRegExp(tidy($("find").value)).replace(/['’]/g, "['’]");
  const letter = `(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}]`;
  return text && new RegExp($("whole-words").checked ? `(?<!${letter})${text}(?!${letter})` : text, "giu");
}

function search() {
  const pattern = !$("finder").hidden && buildPattern();
  searched = library.current?.segments;
  matches = !pattern ? [] : searched.flatMap((segment, line) => {
    const { text, places } = layOut(segment);
    return [...text.matchAll(pattern)].map(({ index: from, 0: { length } }) => {
      const words = [...places.keys()].filter((word) => places[word].to > from && places[word].from < from + length);
      return { line, from, to: from + length, words };
    });
  });
  at = Math.min(at, Math.max(matches.length - 1, 0));
  $("match-count").value = matches.length ? `${at + 1} of ${matches.length}` : pattern ? "No match" : "";
  $("replace").disabled = $("replace-all").disabled = !matches.length;
  mark();
}

function mark() {
  const spansOf = ({ line, words }) => words.map((word) => spanAt({ line, word })).filter(Boolean);
  for (const span of marked) span.classList.remove("match", "current");
  marked = matches.slice(Math.max(at - MOST_MARKED / 2, 0), at + MOST_MARKED / 2).flatMap(spansOf);
  for (const span of marked) span.classList.add("match");
  if (matches[at]) for (const span of spansOf(matches[at])) span.classList.add("current");
}

function goTo(index) {
  at = (index + matches.length) % matches.length || 0;
  search();
  if (matches[at]) select({ line: matches[at].line, word: matches[at].words[0] }, { focus: false });
}

function replace(chosen) {
  let { segments } = library.current;
  for (const [line, inLine] of Map.groupBy(chosen, ({ line }) => line)) {
    let { text } = layOut(segments[line]);
    for (const { from, to } of inLine.toReversed()) text = text.slice(0, from) + $("replacement").value + text.slice(to);
    segments = retyped(segments, line, text);
  }
  library.current.edit({ segments });
}

function openFinder() {
  $("finder").hidden = false;
  $("find").select();
  $("find").focus();
  search();
}

function closeFinder() {
  $("finder").hidden = true;
  search();
}

$("open-find").onclick = openFinder;
$("close-find").onclick = () => (closeFinder(), select());
$("find").oninput = $("whole-words").onchange = () => goTo(0);
$("finder").onsubmit = (event) => (event.preventDefault(), goTo(at + 1));
$("finder").onkeydown = (event) => {
  if (event.key === "Escape") $("close-find").click();
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
  event.preventDefault();
  if (event.target === $("replacement")) $("replace").click();
  else goTo(at + (event.shiftKey ? -1 : 1));
};
$("replace").onclick = () => {
  const { line, from } = matches[at];
  replace([matches[at]]);
  // What was put in may match as well.
  const end = from + $("replacement").value.length;
  goTo(Math.max(matches.findIndex((match) => match.line > line || (match.line === line && match.from >= end)), 0));
};
$("replace-all").onclick = () => {
  const { length } = matches;
  replace(matches);
  say($("edit-status"), `Made ${counted(length, "replacement")}.`);
};
document.addEventListener("keydown", (event) => {
  // A second Ctrl+F is the browser's.
  if (event.key !== "f" || !(event.ctrlKey || event.metaKey) || !library.current || event.target === $("find")) return;
  event.preventDefault();
  openFinder();
});
library.addEventListener("open", closeFinder);
library.addEventListener("change", () => (library.current.segments === searched ? mark() : search()));
