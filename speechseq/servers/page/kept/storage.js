// Transcripts in IndexedDB. The list reads only `entries`; `contents` and `recordings` have the same keys.
import { Transcript, createId } from "./transcript.js";

// Of an entry with its content. Every later page must open what an earlier one has stored.
const FORMAT_VERSION = 1;
const STORES = ["entries", "contents", "recordings"];
// Recordings must not use up the room that transcripts need.
const MOST_RECORDING_BYTES = 2 ** 30;
const RESCUED = "unsaved-";
const TAB = createId();

const revisions = new WeakMap(); // of each transcript, as this tab loaded it
let opening = null;
let saveCount = 0;

const tabOf = ({ revision }) => revision.split(".")[0];

function openDatabase() {
  return (opening ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("speechseq", 1);
    request.onupgradeneeded = () => STORES.forEach((name) => request.result.createObjectStore(name));
    request.onerror = () => reject(request.error);
    request.onsuccess = () => {
      const database = request.result;
      database.onversionchange = () => database.close();
      database.onclose = () => (opening = null); // the user has cleared the site's data
      resolve(database);
    };
  }));
}

const storesOf = (transaction) => Object.fromEntries(STORES.map((name) => [name, transaction.objectStore(name)]));
const resultOf = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function transact(mode, work) {
  const transaction = (await openDatabase()).transaction(STORES, mode);
  const ended = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const [result] = await Promise.all([work(storesOf(transaction)), ended]);
  return result;
}

/** The newest first. */
export async function listEntries() {
  const entries = await transact("readonly", ({ entries }) => resultOf(entries.getAll()));
  return entries.sort((first, second) => second.created - first.created);
}

export async function load(id) {
  const [entry, content, recording] = await transact("readonly", (stores) =>
    Promise.all(STORES.map((name) => resultOf(stores[name].get(id)))));
  if (!entry) throw new Error("That transcript is not kept in this browser.");
  if (entry.version > FORMAT_VERSION) throw new Error("That transcript was kept by a newer speechseq. Upgrade the server.");
  const { created, name, isLive, isPartial, revision } = entry;
  const transcript = new Transcript({ ...content, id, created, name, isLive, isPartial, recording: recording?.file ?? null });
  revisions.set(transcript, revision);
  return transcript;
}

export const isCurrent = (transcript, entry) => tabOf(entry) === TAB || entry.revision === revisions.get(transcript);

/** If another tab has changed it meanwhile, this one becomes a copy, so that neither's work is lost. */
export async function save(transcript) {
  const { id, name } = await put(recordOf(transcript));
  localStorage.removeItem(RESCUED + transcript.id); // the user has stayed after all
  Object.assign(transcript, { id, name });
}

function recordOf(transcript) {
  const { id, created, name, isLive, isPartial, language, spoken: segments, turns, warnings, wakes } = transcript;
  const seconds = segments.at(-1)?.end ?? 0;
  return {
    entry: { version: FORMAT_VERSION, revision: `${TAB}.${saveCount++}`, id, created, name, isLive, isPartial, seconds },
    content: { language, segments, turns, warnings, wakes },
    loaded: revisions.get(transcript),
  };
}

function put({ entry, content, loaded }) {
  return transact("readwrite", async ({ entries, contents }) => {
    const stored = await resultOf(entries.get(entry.id));
    const isOurs = !stored || stored.revision === loaded || tabOf(stored) === tabOf(entry);
    const written = isOurs ? entry : { ...entry, id: createId(), name: `Copy of ${entry.name}` };
    entries.put(written, written.id);
    contents.put(content, written.id);
    return written;
  });
}

/** A page that is closing cannot wait for IndexedDB, so the next one finishes its save. Gives whether it fitted. */
export function rescue(transcript) {
  try {
    localStorage.setItem(RESCUED + transcript.id, JSON.stringify(recordOf(transcript)));
    return true;
  } catch {
    return false;
  }
}

export async function saveRescued() {
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(RESCUED))) {
    await put(JSON.parse(localStorage.getItem(key)));
    localStorage.removeItem(key);
  }
}

/** The oldest recordings make room. Their transcripts stay. */
export function saveRecording({ id, recording: file }) {
  return transact("readwrite", async ({ recordings }) => {
    if (file.size > MOST_RECORDING_BYTES) return;
    const others = (await resultOf(recordings.getAll())).filter((other) => other.id !== id);
    let bytes = file.size;
    for (const other of others.sort((first, second) => second.saved - first.saved)) {
      if ((bytes += other.file.size) > MOST_RECORDING_BYTES) recordings.delete(other.id);
    }
    recordings.put({ id, file, saved: Date.now() }, id);
  });
}

export function remove(ids) {
  ids.forEach((id) => localStorage.removeItem(RESCUED + id));
  return transact("readwrite", (stores) => ids.forEach((id) => STORES.forEach((name) => stores[name].delete(id))));
}
