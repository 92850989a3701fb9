// Renaming a speaker, and giving a line to another.
import { $, element } from "../dom.js";
import { library } from "../kept/library.js";
import { movedSegments, movedTurns } from "../kept/moves.js";
import { placeOf, select, selected } from "./lines.js";
import { rounded, tidy } from "./retiming.js";

// A turn begins a little before its first word, and ends a little after its last.
const TURN_MARGIN_SECONDS = 0.5;
const dialog = $("speaker-dialog");
let line = 0;

const spokenBy = (segment, speaker) => ({ ...segment, speaker, words: segment.words.map((word) => ({ ...word, speaker })) });

function openDialog(place) {
  if (!place) return;
  select(place);
  line = place.line;
  const { speaker } = library.current.segments[line];
  const others = library.current.speakers.filter((name) => name !== speaker);
  $("other-speakers").replaceChildren(...others.map((name) => element("button", { onclick: () => assign(name) }, name)));
  $("rename").hidden = !speaker;
  $("rename-label").textContent = `Rename ${speaker} everywhere`;
  $("new-name").value = speaker ?? "";
  $("new-speaker").value = "";
  dialog.showModal();
  $("new-name").select();
}

/** A name that is in use merges the two. */
function rename(name) {
  const { segments } = library.current;
  const move = { old: segments[line].speaker, speaker: name };
  apply(move, movedSegments(segments, move));
}

function assign(name) {
  const { segments } = library.current;
  const { start, end, speaker } = segments[line];
  const margin = (gap) => Math.min(Math.max(gap / 2, 0), TURN_MARGIN_SECONDS);
  const times = {
    start: rounded(start - margin(start - (segments[line - 1]?.end ?? -Infinity))),
    end: rounded(end + margin((segments[line + 1]?.start ?? Infinity) - end)),
  };
  apply({ old: speaker, speaker: name, ...times }, segments.with(line, spokenBy(segments[line], name)));
}

function apply(move, segments) {
  const { turns, moves } = library.current;
  dialog.close();
  library.current.edit({ segments, turns: movedTurns(turns, move), moves: [...moves, move] });
  select();
}

for (const [form, field, action] of [["rename", "new-name", rename], ["assign", "new-speaker", assign]]) {
  $(form).onsubmit = (event) => {
    event.preventDefault();
    $(field).value = tidy($(field).value);
    if ($(field).reportValidity()) action($(field).value);
  };
}
$("open-speaker").onclick = () => openDialog(selected());
$("lines").addEventListener("click", ({ target }) => target.matches(".speaker") && openDialog(placeOf(target)));
for (const type of ["open", "outdated"]) library.addEventListener(type, () => dialog.close());
