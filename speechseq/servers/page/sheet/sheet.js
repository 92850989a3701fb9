// All around the open transcript's text: its name, its warnings, the state of its buttons, and the full screen.
import { $, asSentence, element, say } from "../dom.js";
import { library, unusedName } from "../kept/library.js";
import { reword } from "../server.js";
import "./lines.js";
import "./cues.js";
import "./downloads.js";
import "./editing.js";
import "./find.js";
import "./following.js";
import { tidy } from "./retiming.js";
import "./speakers.js";
import "./timing.js";
import { warningsOf } from "./writing.js";

const LONGEST_NAME = 200;
const folds = document.querySelectorAll(".fold");

function draw() {
  const transcript = library.current;
  $("sheet").hidden = !transcript;
  $("welcome").hidden = Boolean(transcript);
  document.body.classList.toggle("has-sheet", Boolean(transcript));
  document.title = transcript ? `${transcript.name} · speechseq` : "speechseq";
  if (!transcript) return;
  const { name, isLive, isIncomplete, recording, stop, canUndo, canRedo } = transcript;
  if (!$("name").isContentEditable) $("name").textContent = $("name").title = name;
  $("partial").hidden = !isIncomplete;
  $("undo").disabled = !canUndo;
  $("redo").disabled = !canRedo;
  $("clear").hidden = !isLive;
  $("attach").hidden = Boolean(recording || isLive);
  $("change-recording").hidden = Boolean(!recording || isLive || stop);
  $("keys").hidden = !recording;
  $("lines").ariaLive = isLive && stop ? "polite" : null;
  const warnings = (stop && !isLive ? transcript.warnings : warningsOf(transcript)).map(reword).map(asSentence);
  if ($("warnings").textContent !== warnings.join("")) {
    $("warnings").replaceChildren(...warnings.map((text) => element("li", {}, text)));
  }
}

function rename() {
  const [transcript, title] = [library.current, $("name")];
  title.contentEditable = "plaintext-only";
  title.focus();
  getSelection().selectAllChildren(title);
  title.onkeydown = ({ key, isComposing }) => {
    if (isComposing || !["Enter", "Escape"].includes(key)) return true;
    if (key === "Escape") title.textContent = "";
    $("open-rename").focus();
    return false;
  };
  title.onblur = () => {
    const name = tidy(title.textContent).slice(0, LONGEST_NAME);
    title.onblur = null;
    title.removeAttribute("contenteditable");
    getSelection().removeAllRanges();
    title.scrollLeft = 0;
    if (name && name !== transcript.name) transcript.update({ name: unusedName(name) });
    draw();
  };
}

function unfold(chosen) {
  for (const fold of folds) {
    const isOpen = fold === chosen && fold.ariaExpanded !== "true";
    fold.ariaExpanded = String(isOpen);
    $(fold.getAttribute("aria-controls")).classList.toggle("unfolded", isOpen);
  }
}

/** The large text does not depend on a full screen, which an iPhone does not give. */
function setLarge(isLarge) {
  document.body.classList.toggle("large", isLarge);
  if (isLarge) document.documentElement.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement === document.documentElement) document.exitFullscreen();
}

for (const fold of folds) fold.onclick = () => unfold(fold);
$("more").addEventListener("click", () => unfold(null));
$("open-rename").onclick = rename;
$("large").onclick = () => setLarge(true);
$("leave-large").onclick = () => setLarge(false);
document.addEventListener("fullscreenchange", () => document.fullscreenElement || setLarge(false));
document.addEventListener("keydown", ({ key, defaultPrevented }) => key === "Escape" && !defaultPrevented && setLarge(false));
$("lines").addEventListener("focusin", () => say($("edit-status")));
library.addEventListener("change", () => {
  if (!library.current.stop) say($("edit-status"));
  draw();
});
library.addEventListener("open", () => {
  say($("edit-status"));
  unfold(null);
  if (!library.current) setLarge(false);
  draw();
});
