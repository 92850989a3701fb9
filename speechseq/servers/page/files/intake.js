// Chosen and dropped files: recordings to read, and saved results to open.
import { $, clock, say } from "../dom.js";
import { keep, library } from "../kept/library.js";
import { Transcript } from "../kept/transcript.js";
import { connect } from "../server.js";
import { layOut, tidy, withText } from "../sheet/retiming.js";
import { retyped } from "../sheet/spreading.js";
import { rewrite, saysPartial } from "../sheet/writing.js";
import { recordingFor } from "./pairing.js";
import { Job } from "./queue.js";
import { transcribe } from "./upload.js";

const HEAD_BYTES = 1024;
const folders = new WeakSet();

const isResult = (file) => /\.json$/i.test(file.name);
const refusal = (message) => Object.assign(new Error(message), { isFinal: true });

function take(files) {
  say($("page-status"));
  const results = files.filter(isResult);
  const recordings = files.filter((file) => !isResult(file));
  const unpaired = new Set(recordings);
  for (const result of results) {
    const named = recordingFor(result.name, recordings);
    const [only] = files.length === 2 ? recordings : [];
    const question = `Is “${only?.name}” the recording of “${result.name}”? If you cancel, it gets a transcript of its own.`;
    const recording = named ?? (only && confirm(question) ? only : null);
    unpaired.delete(recording);
    const check = () => Promise.all([checkReadable(result), recording && checkRecording(recording)]);
    new Job(result.name, check, (job, signal) => openResult(result, { name: (named ?? result).name, recording }, job, signal));
  }
  const { current } = library;
  const awaited = current && !current.isLive && !current.recording && recordingFor(current.name, [...unpaired]);
  for (const file of unpaired) {
    const work = file === awaited ? (job) => attach(file, current, job) : (job, signal) => read(file, job, signal);
    new Job(file.name, () => checkRecording(file), work);
  }
}

async function checkReadable(file) {
  if (folders.has(file)) throw refusal("This is a folder. Open it, and drop the files that are in it.");
  const head = await file.slice(0, HEAD_BYTES).arrayBuffer().catch(() => {
    throw refusal("This cannot be read. It may be a folder, or a file that has been moved.");
  });
  if (!head.byteLength) throw refusal("This file is empty.");
  return new Uint8Array(head);
}

async function checkRecording(file) {
  const isText = (await checkReadable(file)).every((byte) => byte >= 32 || [9, 10, 13].includes(byte));
  if (isText && file.type.startsWith("text/")) throw refusal("This is text, not audio or video.");
}

async function read(file, job, signal) {
  job.report("Connecting…", NaN);
  const { upload_megabytes: most } = await connect((message) => job.report(message));
  if (file.size > most * 2 ** 20) {
    throw refusal(`This file has ${Math.ceil(file.size / 2 ** 20)} MB, and the server takes ${most} MB at most.`);
  }
  signal.throwIfAborted();
  const transcript = new Transcript({ name: file.name, recording: file, trustedBytes: file.size, isPartial: true, stop: job.cancel });
  const { language, turns = [], warnings = [] } = await transcribe(file, job.options, {
    signal,
    onSent: (share) => (share < 1 ? job.report("Uploading…", share) : job.report("Transcribing…", NaN)),
    onLine: ({ segment, seconds, duration }) => {
      const share = Math.min(seconds / (duration || NaN), 1);
      job.report(`Transcribing… ${duration ? `${Math.floor(100 * share)}%` : clock(seconds)}`, share);
      if (segment && !job.transcript) job.present(keep(transcript));
      if (segment) transcript.receive({ segments: withWords([segment]) });
    },
  });
  transcript.receive({ turns }, { language, warnings, isPartial: false });
}

function attach(recording, transcript, job) {
  transcript.update({ recording });
  job.present(transcript);
}

/** The server reads the file, so that it has one reader and one set of messages. */
async function openResult(file, fields, job, signal) {
  job.report("Opening…", NaN);
  await connect((message) => job.report(message));
  const { segments, language, turns = [], warnings = [] } = JSON.parse(await (await rewrite(file, "json")).text());
  signal.throwIfAborted();
  if (!segments.some(({ text }) => text)) throw refusal("This transcript has no words.");
  const transcript = keep(new Transcript({
    ...fields, language, turns, segments: withWords(segments),
    warnings: warnings.filter((warning) => !saysPartial(warning)), isPartial: warnings.some(saysPartial),
  }));
  job.present(transcript);
}

/** Some results have no words, and in some the text has been corrected by hand and the words have not. */
function withWords(given) {
  let segments = given.map((segment) => ({ ...segment, words: (segment.words ?? []).filter(({ word }) => word) }));
  given.forEach(({ text }, line) => {
    const segment = segments[line];
    if (!segment.words.length) segments[line] = withText(segment, text);
    else if (layOut(segment).text !== tidy(text)) segments = retyped(segments, line, text);
  });
  return segments.filter(({ text }) => text);
}

const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");

$("choose").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  take([...target.files]);
  target.value = ""; // so that the same file can be chosen again
};
document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.ondragleave();
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  take(items.map((item) => {
    const file = item.getAsFile();
    if (item.webkitGetAsEntry()?.isDirectory) folders.add(file);
    return file;
  }));
};
