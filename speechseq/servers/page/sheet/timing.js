// Setting a line's start and end.
import { $, clock, say } from "../dom.js";
import { library } from "../kept/library.js";
import { placeOf, select, selected } from "./lines.js";
import { player } from "./player.js";
import { rounded, stretched } from "./retiming.js";
import { leastSeconds } from "./spreading.js";

const dialog = $("times-dialog");
let line = 0;

const exactly = (seconds) => clock(rounded(seconds)) + seconds.toFixed(3).slice(-4).replace(/0{1,2}$/, "");

/** Seconds, or minutes and hours before them, as people and subtitle files write them. */
function secondsIn(field) {
  const text = field.value.normalize("NFKC").trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(text)) throw new Error(`“${field.value}” is not a time. Write it like 1:02.5.`);
  return rounded(text.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0));
}

function openDialog(place) {
  if (!place) return;
  select(place);
  line = place.line;
  const { start, end, text } = library.current.segments[line];
  [$("line-start").value, $("line-end").value, $("timed-text").textContent] = [exactly(start), exactly(end), text];
  for (const button of dialog.querySelectorAll("[data-field]")) button.hidden = !player.src;
  say($("times-status"));
  dialog.showModal();
  $("line-start").select();
}

/** What was so before is let be. */
function check(segment, others, start, end) {
  const least = Math.min(leastSeconds(segment.words), segment.end - segment.start);
  const overlap = (other, span) => Math.max(Math.min(other.end, span.end) - Math.max(other.start, span.start), 0);
  const hit = others.find((other) => other.channel === segment.channel && overlap(other, { start, end }) > overlap(other, segment));
  const latest = Math.max(Math.min(player.duration || Infinity, 1e6), library.current.seconds);
  if (end <= start) throw new Error("The end must come after the start.");
  if (end > latest + 0.001) throw new Error("That is after the end of the recording.");
  if (end - start < least - 0.001) throw new Error(`These words need at least ${Math.ceil(10 * least) / 10} s to be read.`);
  if (hit) throw new Error(`Another line lasts from ${exactly(hit.start)} to ${exactly(hit.end)}. Shorten that one first.`);
}

$("times").onsubmit = (event) => {
  event.preventDefault();
  const { segments } = library.current;
  const others = segments.toSpliced(line, 1);
  try {
    const [start, end] = [$("line-start"), $("line-end")].map(secondsIn);
    check(segments[line], others, start, end);
    const at = others.findLastIndex((other) => other.start <= start) + 1;
    dialog.close();
    library.current.edit({ segments: others.toSpliced(at, 0, stretched(segments[line], start, end)) });
    select({ line: at, word: 0 });
  } catch (error) {
    say($("times-status"), error);
  }
};
for (const button of dialog.querySelectorAll("[data-field]")) {
  button.onclick = () => ($(button.dataset.field).value = exactly(player.currentTime));
}
$("open-times").onclick = () => openDialog(selected());
$("lines").addEventListener("click", ({ target }) => target.matches("time") && openDialog(placeOf(target)));
for (const type of ["open", "outdated"]) library.addEventListener(type, () => dialog.close());
