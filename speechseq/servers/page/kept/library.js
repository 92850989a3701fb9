// Which transcript is open, the list of the kept ones, and saving each change.
import { $, clock, counted, element, say, sleep } from "../dom.js";
import * as storage from "./storage.js";
import { Transcript } from "./transcript.js";

const SAVE_INTERVAL_SECONDS = 0.3;

/**
 * `current` is the open transcript, or null. Sends "close" and "open" around a switch, and its "change" and "recording";
 * "outdated" before it takes another tab's changes; and "list" when `entries` has been read.
 */
export const library = Object.assign(new EventTarget(), { current: null, entries: [] });
const kept = new Set(); // those in this tab's memory
const unsaved = new Set();
const otherTabs = new BroadcastChannel("speechseq");
let saving = null;
let hasFailed = false; // to save

const entryOf = (id) => library.entries.find((entry) => entry.id === id);

/** Saves it once it has changed. */
export function keep(transcript) {
  let savedRecording = transcript.revision ? transcript.recording : null;
  let { changeCount } = transcript;
  kept.add(transcript);
  for (const type of ["change", "recording"]) {
    transcript.addEventListener(type, () => transcript === library.current && library.dispatchEvent(new Event(type)));
  }
  transcript.addEventListener("change", () => {
    if (transcript.changeCount === changeCount) return void (savedRecording = transcript.recording); // another tab's change
    ({ changeCount } = transcript);
    const isBlank = !(transcript.revision || unsaved.has(transcript) || transcript.spoken.length || transcript.isBehind);
    if (isBlank || !kept.has(transcript)) return;
    unsaved.add(transcript);
    saving ??= saveChanges().finally(() => (saving = null));
    if (transcript.recording === savedRecording) return;
    savedRecording = transcript.recording;
    storage.saveRecording(transcript).catch(() => {}); // without it, the page asks for the recording again
  });
  return transcript;
}

export const whenSaved = () => saving;

export function unusedName(wanted) {
  const taken = new Set([...library.entries, ...kept].map(({ name }) => name));
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted} (${count})`;
  return name;
}

export const isKept = (transcript) => kept.has(transcript);

/** The address names the open transcript, so a reload and Back find it again. */
export function open(transcript) {
  if (location.hash !== `#${transcript.id}`) history.pushState(null, "", `#${transcript.id}`);
  show(transcript);
}

export async function openKept(id) {
  await refreshList();
  open(await find(id));
  return library.current;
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
  const entry = entryOf(id);
  if (known && (known.stop || unsaved.has(known) || !entry || storage.isCurrent(known, entry))) return known;
  kept.delete(known); // another tab has changed it
  const [fields, recording] = await Promise.all([storage.load(id), storage.loadRecording(id)]);
  return keep(new Transcript({ ...fields, recording }));
}

/** Unless this tab has changes of its own, which become a copy. */
async function followOtherTabs() {
  await refreshList();
  const transcript = library.current;
  const isIdle = () => transcript?.revision && !transcript.stop && !unsaved.has(transcript);
  if (!isIdle()) return;
  const entry = entryOf(transcript.id);
  if (!entry) {
    close(transcript);
    return say($("page-status"), `“${transcript.name}” has been deleted in another tab.`);
  }
  if (storage.isCurrent(transcript, entry)) return;
  const { changeCount } = transcript;
  const fields = await storage.load(transcript.id);
  const recording = !fields.isBehind && (await storage.loadRecording(transcript.id));
  library.dispatchEvent(new Event("outdated"));
  if (!isIdle() || transcript.changeCount !== changeCount) return;
  transcript.adopt(recording && recording.size !== transcript.recording?.size ? { ...fields, recording } : fields);
}

function close(transcript) {
  kept.delete(transcript);
  unsaved.delete(transcript);
  transcript.stop?.();
  if (transcript !== library.current) return;
  history.replaceState(null, "", location.pathname + location.search);
  show(null);
}

function show(transcript) {
  if (transcript === library.current) return;
  library.dispatchEvent(new Event("close"));
  library.current = transcript;
  library.dispatchEvent(new Event("open"));
  drawList();
}

async function saveChanges() {
  try {
    while (unsaved.size) {
      for (const transcript of [...unsaved]) await saveOne(transcript);
      if (hasFailed) say($("page-status"));
      hasFailed = false;
      otherTabs.postMessage("saved");
      await refreshList();
      await sleep(SAVE_INTERVAL_SECONDS);
    }
  } catch (error) {
    hasFailed = true;
    const cause = error?.name === "QuotaExceededError" ? "has no room to keep" : "does not keep";
    say($("page-status"), new Error(`This browser ${cause} your work. Download it before you leave.`));
  }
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
  library.entries = await storage.listEntries().catch(() => library.entries); // saving says what is wrong
  drawList();
  library.dispatchEvent(new Event("list"));
}

function drawList() {
  const rows = library.entries.map(({ id, name, created, seconds, isPartial }) => {
    const day = new Date(created).toLocaleDateString([], { dateStyle: "medium" });
    return { id, name, details: [day, clock(seconds), isPartial && "partial"].filter(Boolean).join(" · ") };
  });
  const list = $("kept");
  // Rows are reused, or a save between the press and the release of a click would swallow it.
  if (rows.map(({ id, name }) => id + name).join() !== [...list.children].map((row) => row.dataset.key).join()) {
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
  row.dataset.key = id + name;
  return row;
}

async function remove(ids, what) {
  if (!confirm(`Delete ${what} from this browser? This cannot be undone.`)) return;
  [...kept].filter(({ id }) => ids.includes(id)).forEach(close);
  await storage.remove(ids).catch(() => say($("page-status"), new Error("This browser could not delete it.")));
  otherTabs.postMessage("deleted");
  await refreshList();
}

$("delete-all").onclick = () => remove(library.entries.map(({ id }) => id), counted(library.entries.length, "transcript"));
addEventListener("hashchange", () => refreshList().then(openAddress));
otherTabs.onmessage = () => followOtherTabs().catch(() => {}); // what it could not read stays as it is
addEventListener("focus", otherTabs.onmessage); // a tab in the background may have slept through them
addEventListener("beforeunload", (event) => {
  if (hasFailed || ![...unsaved].every(storage.rescue) || [...kept].some((transcript) => transcript.stop)) event.preventDefault();
});
addEventListener("pagehide", () => unsaved.forEach(storage.rescue)); // a phone sends no "beforeunload";
