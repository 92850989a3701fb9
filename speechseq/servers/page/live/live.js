// The talk button. A press always records at once; the captions of one talk follow those of the one before.
import { $, asSentence, say } from "../dom.js";
import { isKept, keep, library, open } from "../kept/library.js";
import { Transcript } from "../kept/transcript.js";
import { liveOptions } from "../options.js";
import { server } from "../server.js";
import { player } from "../sheet/player.js";
import { openMicrophone, startAudio } from "./microphone.js";
import { quoted, typedPhrases } from "./phrases.js";
import { Spectrogram } from "./spectrogram.js";
import { Talk } from "./talk.js";
import { Tape } from "./tape.js";

const tapes = new WeakMap(); // by transcript
const talks = []; // that still await captions, the oldest first
let turn = Promise.resolve();
let recording = null; // { talk, release }
let isOpening = false;
let failure = null; // stays in view until the next press

async function start() {
  if (isOpening) return;
  [isOpening, failure] = [true, null];
  drawState();
  try {
    const { sampleRate: rate } = startAudio();
    let take;
    const { source, release } = await openMicrophone((block) => take(block), stop);
    const transcript = transcriptToContinue(rate);
    const tape = tapes.get(transcript);
    const spectrogram = new Spectrogram($("spectrogram"), source, tape.seconds);
    const options = [...liveOptions(), ...typedPhrases().map((phrase) => ["wake", phrase])];
    const onWake = (wake) => spectrogram.mark(wake);
    const talk = new Talk(transcript, { start: tape.seconds, rate, options, onState: drawState, onWake });
    take = (block) => [spectrogram.advance(), tape.add(block), talk.add(block)];
    recording = { talk, release };
    talks.push(talk);
    turn = turn.then(() => caption(talk));
    player.pause();
    transcript.update({ stop: () => recording?.talk.transcript === transcript && stop() });
    open(transcript);
  } catch (error) {
    failure = error;
  }
  isOpening = false;
  drawState();
}

function stop(error = null) {
  const { talk, release } = recording;
  recording = null;
  failure ??= error && new Error(`${asSentence(error.message)} The words so far are kept.`);
  release();
  talk.stop();
  talk.transcript.update({ recording: tapes.get(talk.transcript).wav });
  drawState();
}

/** The open captions, as long as this page has their sound. */
function transcriptToContinue(rate) {
  if (tapes.has(library.current) && isKept(library.current)) return library.current;
  const time = new Date().toLocaleString("sv").slice(0, 16); // Swedish has the order of ISO 8601
  const transcript = keep(new Transcript({ name: `Live ${time}`, isLive: true }));
  tapes.set(transcript, new Tape(rate));
  return transcript;
}

async function caption(talk) {
  const { transcript } = talk;
  try {
    await talk.caption();
  } catch (error) {
    const hasWords = transcript.spoken.length > 0;
    failure = new Error(`${asSentence(error.message)}${hasWords ? " The words so far are kept." : ""}`);
    if (recording?.talk === talk) stop();
    if (transcript.pending) transcript.append(transcript.pending.segment);
    transcript.isPartial ||= hasWords && !error.status;
  }
  talks.shift();
  transcript.update({ pending: null, ...(talks.some((other) => other.transcript === transcript) ? {} : { stop: null }) });
  drawState();
}

function describeState() {
  const trouble = talks[0]?.trouble;
  if (trouble) {
    const outlook = recording ? "Still recording; the captions will catch up." : "The last words will follow when it is back.";
    return new Error([failure?.message, asSentence(trouble.message), outlook].filter(Boolean).join(" "));
  }
  if (failure) return failure;
  if (isOpening) return "Opening the microphone…";
  if (!recording) return talks.length ? "Finishing…" : "";
  const typed = recording.talk.options.filter(([name]) => name === "wake").map(([, text]) => text);
  const phrases = typed.length ? typed : (server.setup?.phrases ?? []);
  return phrases.length ? `Listening, also for ${quoted(phrases)}…` : "Listening…";
}

function drawState() {
  $("talk").textContent = recording ? "Stop" : "Press to talk";
  $("talk").classList.toggle("listening", Boolean(recording));
  $("spectrogram").hidden = !recording || recording.talk.transcript !== library.current;
  say($("live-status"), describeState());
}

$("talk").onclick = () => (recording ? stop() : start());
$("phrases").onkeydown = ({ key }) => key === "Enter" && !recording && start();
library.addEventListener("open", () => {
  if (!talks.length) failure = null;
  drawState();
});
