// The talk buttons. A press always records at once, whether or not the server answers.
import { $, asSentence, say } from "../dom.js";
import { keep, library, open, openKept, unusedName } from "../kept/library.js";
import { savePiece } from "../kept/storage.js";
import { Transcript } from "../kept/transcript.js";
import { server } from "../server.js";
import { setMicrophoneOpen } from "../sheet/player.js";
import { backlog, claim, enqueue, release } from "./backlog.js";
import { openMicrophone, startAudio } from "./microphone.js";
import { quoted } from "./phrases.js";
import { Spectrogram } from "./spectrogram.js";
import { MOST_SECONDS } from "./tape.js";

let recording = null; // { talk, tape, close }
let isOpening = false;
let failure = null; // stays in view until the next press

const lastTalk = () => library.entries.find(({ isLive }) => isLive);

function createTranscript() {
  const time = new Date().toLocaleString("sv").slice(0, 16); // Swedish has the order of ISO 8601
  return keep(new Transcript({ name: unusedName(`Live ${time}`), isLive: true }));
}

/** `choose` gives the transcript to add to. */
async function start(choose) {
  if (isOpening || recording) return;
  [isOpening, failure] = [true, null];
  drawState();
  try {
    const { sampleRate } = startAudio();
    const transcript = await choose();
    const tape = await claim(transcript, sampleRate);
    if (!tape) throw new Error("Another tab is adding to this talk. Stop it there, or start a new talk.");
    startAudio(tape.rate);
    let spectrogram;
    const { source, close } = await openMicrophone((block) => (spectrogram.advance(), record(block)), stop);
    spectrogram = new Spectrogram($("spectrogram"), source, tape.seconds);
    transcript.isRecording = true;
    const talk = enqueue(transcript, { start: tape.seconds, rate: tape.rate, onWake: (wake) => spectrogram.mark(wake) });
    recording = { talk, tape, close };
    open(transcript);
  } catch (error) {
    failure = error;
  }
  isOpening = false;
  drawState();
}

function record(block) {
  const { talk, tape } = recording;
  talk.add(block);
  if (tape.add(block)) saveSound();
  if (talk.isAbandoned) stop();
  else if (talk.heldSeconds > MOST_SECONDS) stop(new Error("The recording was stopped after an hour without captions."));
}

/** Of a transcript that is worth keeping. */
function saveSound() {
  const { id, revision } = recording?.talk.transcript ?? {};
  if (revision && !recording.talk.isAbandoned) savePiece(id, recording.tape.takePiece()).catch(() => {}); // Stop saves it all
}

function stop(error = null) {
  saveSound();
  const { talk, tape, close } = recording;
  recording = null;
  failure ??= error && new Error(`${asSentence(error.message)} The words so far are kept.`);
  close();
  talk.stop();
  talk.transcript.update({ recording: tape.wav, isRecording: false });
  drawState();
}

function describeState() {
  const [first] = backlog.talks;
  if (first?.trouble) {
    const outlook = recording ? "Still recording; the captions will catch up." : "The last words will follow when it is back.";
    return new Error([failure?.message, asSentence(first.trouble.message), outlook].filter(Boolean).join(" "));
  }
  if (failure) return failure;
  if (isOpening) return "Opening the microphone…";
  if (first?.transcript.isBehind) return "Catching up with what was said…";
  if (!recording) return first ? "Finishing…" : "";
  const typed = recording.talk.options.filter(([name]) => name === "wake").map(([, text]) => text);
  const phrases = typed.length ? typed : (server.setup?.phrases ?? []);
  return phrases.length ? `Listening, also for ${quoted(phrases)}…` : "Listening…";
}

function drawState() {
  const mayContinue = Boolean(library.current?.isLive) && !recording;
  $("talk").textContent = recording ? "Stop" : mayContinue ? "Continue talk" : "Press to talk";
  $("talk").classList.toggle("listening", Boolean(recording));
  $("new-talk").hidden = !mayContinue;
  $("last-talk").hidden = Boolean(recording) || !lastTalk();
  $("last-talk").textContent = `Continue “${lastTalk()?.name}”`;
  $("spectrogram").hidden = !recording || recording.talk.transcript !== library.current;
  setMicrophoneOpen(isOpening || Boolean(recording));
  say($("live-status"), describeState());
  release(() => isOpening);
}

const press = () => start(() => (library.current?.isLive ? library.current : createTranscript()));

$("talk").onclick = () => (recording ? stop() : press());
$("new-talk").onclick = () => start(createTranscript);
$("last-talk").onclick = () => start(() => openKept(lastTalk().id));
$("phrases").addEventListener("keydown", ({ key, isComposing }) => key === "Enter" && !isComposing && press());
backlog.addEventListener("change", drawState);
backlog.addEventListener("failure", ({ talk, error }) => {
  failure = error;
  if (recording?.talk === talk) stop();
});
library.addEventListener("list", drawState);
library.addEventListener("open", () => {
  if (!backlog.talks.length) failure = null;
  if (library.current?.isBehind) claim(library.current).catch((error) => (failure = error)).then(drawState);
  drawState();
});
addEventListener("beforeunload", saveSound);
addEventListener("pagehide", saveSound);
