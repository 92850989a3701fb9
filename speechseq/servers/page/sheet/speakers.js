// Renaming a speaker, and giving a line to another.
import { $, element } from "../dom.js";
import { library } from "../kept/library.js";
import { renamed } from "../kept/transcript.js";
import { placeOf, select, selected } from "./lines.js";
import { tidy } from "./retiming.js";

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
  const { segments, turns, renames } = library.current;
  const names = [segments[line].speaker, name];
  const renameAll = (items) => items.map((item) => renamed(item, names));
  apply({ segments: renameAll(segments), turns: renameAll(turns), renames: [...renames, names] });
}

function assign(name) {
  const { segments, turns } = library.current;
  const { start, end, speaker } = segments[line];
  const divide = (turn) => [
    { ...turn, end: Math.min(turn.end, start) },
    { start: Math.max(turn.start, start), end: Math.min(turn.end, end), speaker: name },
    { ...turn, start: Math.max(turn.start, end) },
  ].filter((part) => part.end > part.start);
  apply({
    segments: segments.with(line, spokenBy(segments[line], name)),
    turns: turns.flatMap((turn) => (turn.speaker === speaker ? divide(turn) : turn)).sort((a, b) => a.start - b.start),
  });
}

function apply(fields) {
  dialog.close();
  library.current.edit(fields);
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
library.addEventListener("open", () => dialog.close());
