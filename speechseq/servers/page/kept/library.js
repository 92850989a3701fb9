// Which transcript is open, the list of the kept ones, and saving each change.
import { $, clock, counted, element, say, sleep } from "../dom.js";
import * as storage from "./storage.js";

const SAVE_INTERVAL_SECONDS = 0.3;

/** `current` is the open transcript, or null. Sends "close" and "open" around a switch, and its "change" and "recording". */
export const library = Object.assign(new EventTarget(), { current: null });
const kept = new Set(); // those in this tab's memory
const unsaved = new Set();
let isSaving = false;
let hasFailed = false; // to save
let entries = [];

/** Saves it once it has changed. */
export function keep(transcript) {
  let savedRecording = transcript.recording && entries.some(({ id }) => id === transcript.id) ? transcript.recording : null;
  kept.add(transcript);
  for (const type of ["change", "recording"]) {
    transcript.addEventListener(type, () => transcript === library.current && library.dispatchEvent(new Event(type)));
  }
  transcript.addEventListener("change", () => {
    const isBlank = !(transcript.spoken.length || transcript.canUndo || transcript.canRedo);
    if (isBlank || !kept.has(transcript)) return;
    unsaved.add(transcript);
    saveChanges();
    if (transcript.recording === savedRecording) return;
    savedRecording = transcript.recording;
    storage.saveRecording(transcript).catch(() => {}); // without it, the page asks for the recording again
  });
  return transcript;
}

export const isKept = (transcript) => kept.has(transcript);

/** The address names the open transcript, so a reload and Back find it again. */
export function open(transcript) {
  if (location.hash !== `#${transcript.id}`) history.pushState(null, "", `#${transcript.id}`);
  show(transcript);
}

export async function restore() {
  await storage.saveRescued().catch(() => {}); // they stay for the next time
  await refreshList();
  await openAddress();
}

async function openAddress() {
  const id = location.hash.slice(1);
  say($("page-status"));
  try {
    const transcript = id ? await find(id) : null;
    if (location.hash.slice(1) === id) show(transcript);
  } catch (error) {
    show(null);
    say($("page-status"), error);
  }
}

async function find(id) {
  const known = [...kept].find((transcript) => transcript.id === id);
  const entry = entries.find((entry) => entry.id === id);
  if (known && (known.stop || unsaved.has(known) || !entry || storage.isCurrent(known, entry))) return known;
  kept.delete(known); // another tab has changed it
  return keep(await storage.load(id));
}

function show(transcript) {
  if (transcript === library.current) return;
  library.dispatchEvent(new Event("close"));
  library.current = transcript;
  library.dispatchEvent(new Event("open"));
  drawList();
}

async function saveChanges() {
  if (isSaving) return;
  isSaving = true;
  try {
    while (unsaved.size) {
      for (const transcript of [...unsaved]) await saveOne(transcript);
      if (hasFailed) say($("page-status"));
      hasFailed = false;
      await refreshList();
      await sleep(SAVE_INTERVAL_SECONDS);
    }
  } catch (error) {
    hasFailed = true;
    const cause = error?.name === "QuotaExceededError" ? "has no room to keep" : "does not keep";
    say($("page-status"), new Error(`This browser ${cause} your work. Download it before you leave.`));
  }
  isSaving = false;
}

async function saveOne(transcript) {
  const { id, changeCount } = transcript;
  if (!unsaved.has(transcript)) return; // deleted meanwhile
  await storage.save(transcript);
  if (transcript.changeCount === changeCount) unsaved.delete(transcript);
  if (transcript.id === id) return;
  say($("page-status"), "Another tab has changed this transcript too, so your changes here are kept as a copy.");
  if (transcript === library.current) history.replaceState(null, "", `#${transcript.id}`);
  if (transcript.recording) storage.saveRecording(transcript).catch(() => {});
  transcript.update({});
}

async function refreshList() {
  entries = await storage.listEntries().catch(() => []); // saving says what is wrong
  drawList();
}

function drawList() {
  const rows = entries.map(({ id, name, created, seconds, isPartial }) => {
    const day = new Date(created).toLocaleDateString([], { dateStyle: "medium" });
    return { id, name, details: [day, clock(seconds), isPartial && "partial"].filter(Boolean).join(" · ") };
  });
  const list = $("kept");
  // Rows are reused, or a save between the press and the release of a click would swallow it.
  if (rows.map(({ id }) => id).join() !== [...list.children].map((row) => row.dataset.id).join()) {
    list.replaceChildren(...rows.map(rowOf));
  }
  rows.forEach(({ id, details }, index) => {
    list.children[index].querySelector("small").textContent = details;
    list.children[index].querySelector("a").ariaCurrent = id === library.current?.id ? "true" : null;
  });
  $("library").hidden = !rows.length;
}

function rowOf({ id, name }) {
  const link = element("a", { href: `#${id}` }, element("span", {}, name), element("small"));
  const onclick = () => remove([id], `“${name}”`);
  const row = element("li", {}, link, element("button", { onclick, ariaLabel: `Delete ${name}`, title: "Delete" }, "✕"));
  row.dataset.id = id;
  return row;
}

async function remove(ids, what) {
  if (!confirm(`Delete ${what} from this browser? This cannot be undone.`)) return;
  for (const transcript of [...kept].filter(({ id }) => ids.includes(id))) {
    kept.delete(transcript);
    unsaved.delete(transcript);
    transcript.stop?.();
  }
  if (ids.includes(library.current?.id)) {
    history.replaceState(null, "", location.pathname + location.search);
    show(null);
  }
  await storage.remove(ids).catch(() => say($("page-status"), new Error("This browser could not delete it.")));
  await refreshList();
}

$("delete-all").onclick = () => remove(entries.map(({ id }) => id), counted(entries.length, "transcript"));
addEventListener("hashchange", () => refreshList().then(openAddress));
addEventListener("focus", refreshList); // another tab may have added to it
addEventListener("beforeunload", (event) => {
  if (hasFailed || ![...unsaved].every(storage.rescue) || [...kept].some((transcript) => transcript.stop)) event.preventDefault();
});
addEventListener("pagehide", () => unsaved.forEach(storage.rescue)); // a phone sends no "beforeunload";
