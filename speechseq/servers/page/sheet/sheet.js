// All around the open transcript's text: its name, its warnings, the state of its buttons, and the full screen.
import { $, asSentence, element, say } from "../dom.js";
import { library } from "../kept/library.js";
import { reword } from "../server.js";
import "./lines.js";
import "./cues.js";
import "./downloads.js";
import "./find.js";
import "./following.js";
import "./speakers.js";
import { warningsOf } from "./writing.js";

const folds = document.querySelectorAll(".fold");

function draw() {
  const transcript = library.current;
  $("sheet").hidden = !transcript;
  $("welcome").hidden = Boolean(transcript);
  document.body.classList.toggle("has-sheet", Boolean(transcript));
  document.title = transcript ? `${transcript.name} · speechseq` : "speechseq";
  if (!transcript) return;
  const { name, isLive, isPartial, recording, stop, canUndo, canRedo } = transcript;
  $("name").textContent = $("name").title = name;
  $("partial").hidden = !isPartial;
  $("undo").disabled = !canUndo;
  $("redo").disabled = !canRedo;
  $("clear").hidden = !isLive;
  $("attach").hidden = Boolean(recording || isLive);
  $("keys").hidden = !recording;
  $("sheet").classList.toggle("is-captioning", Boolean(isLive && stop));
  $("lines").ariaLive = isLive && stop ? "polite" : null;
  const warnings = (stop && !isLive ? transcript.warnings : warningsOf(transcript)).map(reword).map(asSentence);
  if ($("warnings").textContent !== warnings.join("")) {
    $("warnings").replaceChildren(...warnings.map((text) => element("li", {}, text)));
  }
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
