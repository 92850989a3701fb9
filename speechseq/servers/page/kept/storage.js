// Transcripts in IndexedDB. The list reads only `entries`; `contents` and `recordings` have the same keys.
// While a talk is recorded, its sound goes to `recordings` in pieces, under [id, offset].
import { WAV_HEADER_BYTES, silenceOf, wavOf } from "../wav.js";
import { createId } from "./transcript.js";

// Of an entry with its content. Every later page must open what an earlier one has stored.
const FORMAT_VERSION = 2;
const STORES = ["entries", "contents", "recordings"];
// Recordings must not use up the room that transcripts need.
const MOST_RECORDING_BYTES = 2 ** 30;
const RESCUED = "unsaved-";
const TAB = createId();

let opening = null;
let saveCount = 0;

const tabOf = ({ revision }) => revision.split(".")[0];
const piecesOf = (id, bytes = Infinity) => IDBKeyRange.bound([id], [id, bytes], false, true);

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

/** A transcript's fields, without its recording. */
export async function load(id) {
  const [entry, content] = await transact("readonly", ({ entries, contents }) =>
    Promise.all([entries.get(id), contents.get(id)].map(resultOf)));
  if (!entry) throw new Error("That transcript is not kept in this browser.");
  if (entry.version > FORMAT_VERSION) throw new Error("That transcript was kept by a newer speechseq. Upgrade the server.");
  const { created, name, isLive, isPartial, revision } = entry;
  const { pending = null, uncaptionedFrom = null } = content; // which version 1 lacks
  return { ...content, pending, uncaptionedFrom, isBehind: uncaptionedFrom !== null, id, revision, created, name, isLive, isPartial };
}

export async function loadRecording(id) {
  const [whole, pieces] = await transact("readonly", ({ recordings }) =>
    Promise.all([recordings.get(id), recordings.getAll(piecesOf(id))].map(resultOf)));
  if (!pieces.length) return whole?.file ?? null;
  const parts = [whole?.file.slice(WAV_HEADER_BYTES) ?? new Blob()];
  let bytes = parts[0].size;
  for (const { file, offset } of pieces) {
    if (offset > bytes) parts.push(silenceOf(offset - bytes)); // for what could not be saved
    parts.push(file.slice(Math.max(bytes - offset, 0)));
    bytes = Math.max(bytes, offset + file.size);
  }
  return wavOf(new Blob(parts), pieces[0].rate);
}

export const isCurrent = (transcript, entry) => tabOf(entry) === TAB || entry.revision === transcript.revision;

/** If another tab has changed it meanwhile, this one becomes a copy, so that neither's work is lost. */
export async function save(transcript) {
  const { id, name, revision } = await put(recordOf(transcript));
  localStorage.removeItem(RESCUED + transcript.id); // the user has stayed after all
  Object.assign(transcript, id === transcript.id ? { revision } : { id, name, revision });
}

function recordOf(transcript) {
  const { id, revision, created, name, isLive, seconds, content } = transcript;
  const isPartial = transcript.isPartial || transcript.isRecording; // as it would be if the page closed now
  return {
    entry: { version: FORMAT_VERSION, revision: `${TAB}.${saveCount++}`, id, created, name, isLive, isPartial, seconds },
    content,
    loaded: revision,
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
  const record = recordOf(transcript);
  return [record.content, { ...record.content, history: null }].some((content) => {
    try {
      localStorage.setItem(RESCUED + transcript.id, JSON.stringify({ ...record, content }));
      return true;
    } catch {
      return false;
    }
  });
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
    recordings.delete(id); // which may have been the wrong one
    if (file.size > MOST_RECORDING_BYTES) return;
    const others = (await resultOf(recordings.getAll())).filter((other) => other.id !== id);
    let bytes = file.size;
    for (const other of others.sort((first, second) => second.saved - first.saved)) {
      if ((bytes += other.file.size) > MOST_RECORDING_BYTES) recordings.delete("offset" in other ? [other.id, other.offset] : other.id);
    }
    recordings.put({ id, file, saved: Date.now() }, id);
    recordings.delete(piecesOf(id, file.size - WAV_HEADER_BYTES));
  });
}

export async function savePiece(id, piece) {
  if (piece.file.size) await transact("readwrite", ({ recordings }) => recordings.put({ ...piece, id, saved: Date.now() }, [id, piece.offset]));
}

export function remove(ids) {
  ids.forEach((id) => localStorage.removeItem(RESCUED + id));
  return transact("readwrite", (stores) => {
    for (const id of ids) {
      STORES.forEach((name) => stores[name].delete(id));
      stores.recordings.delete(piecesOf(id));
    }
  });
}
