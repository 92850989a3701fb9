// The talks that await captions, one after another, and the tapes of their transcripts.
import { asSentence } from "../dom.js";
import { whenSaved } from "../kept/library.js";
import { loadRecording } from "../kept/storage.js";
import { liveOptions } from "../options.js";
import { typedPhrases } from "./phrases.js";
import { Talk } from "./talk.js";
import { Tape } from "./tape.js";

// A page that closes loses the end of its sound, and a refusal takes a moment. More than this is missing speech.
const SLACK_SECONDS = 5;
const USUAL_RATE = 48_000;

/** `talks` has the oldest first. Sends "change", and "failure" with the talk and an error. */
export const backlog = Object.assign(new EventTarget(), { talks: [] });
const claims = new Map(); // by transcript: { tape, unlock }
let claiming = Promise.resolve();
let turn = Promise.resolve();

const announce = () => backlog.dispatchEvent(new Event("change"));
const talksOf = (transcript) => backlog.talks.filter((talk) => talk.transcript === transcript);

/** Gives its tape, or null while another tab adds to it. Sound that was left without captions goes first. */
export function claim(transcript, rate = USUAL_RATE) {
  claiming = claiming.catch(() => {}).then(async () => {
    const claimed = claims.get(transcript);
    const isOwed = transcript.uncaptionedFrom !== null && !talksOf(transcript).length;
    if (claimed && !isOwed) return claimed.tape;
    const unlock = claimed?.unlock ?? (await lock(transcript.id));
    if (!unlock) return null;
    claims.delete(transcript);
    try {
      const recording = isOwed && (await loadRecording(transcript.id));
      if (recording && recording.size > (transcript.recording?.size ?? 0)) transcript.update({ recording });
      const tape = await Tape.of(transcript, rate);
      if (isOwed) await catchUp(transcript, tape);
      claims.set(transcript, { tape, unlock });
      return tape;
    } catch {
      unlock();
      throw new Error("This browser cannot read the sound that it has kept of this talk. Start a new talk.");
    }
  });
  return claiming;
}

/** Leaves each transcript without a talk to other tabs, once it is saved and unless a talk is about to start. */
export async function release(isStarting) {
  await whenSaved();
  for (const [transcript, { unlock }] of claims) {
    if (talksOf(transcript).length || isStarting()) continue;
    claims.delete(transcript);
    unlock();
  }
}

/** Gives the function that unlocks it. A browser that blocks site data has no locks, and nothing to share. */
const lock = (name) => new Promise((resolve) => {
  const hold = (granted) => (granted ? new Promise(resolve) : resolve(null));
  navigator.locks.request(name, { ifAvailable: true }, hold).catch(() => resolve(() => {}));
});

async function catchUp(transcript, tape) {
  const start = transcript.uncaptionedFrom;
  const hasSound = tape.keptSeconds > Math.max(start, transcript.seconds - SLACK_SECONDS);
  if (!hasSound) return settle(transcript, { isPartial: true });
  const blocks = await tape.blocksFrom(start);
  const talk = enqueue(transcript, { start, rate: tape.rate });
  for (const block of blocks) talk.add(block);
  talk.stop();
}

/** `fields` are those of a talk. */
export function enqueue(transcript, fields) {
  const options = [...liveOptions(), ...typedPhrases().map((phrase) => ["wake", phrase])];
  const talk = new Talk(transcript, { options, onState: announce, ...fields });
  backlog.talks.push(talk);
  const stop = () => talksOf(transcript).forEach((other) => other.abandon());
  transcript.update({ stop, uncaptionedFrom: transcript.uncaptionedFrom ?? fields.start });
  turn = turn.then(() => caption(talk));
  announce();
  return talk;
}

async function caption(talk) {
  const { transcript } = talk;
  let isMissing = false;
  try {
    await talk.caption();
    transcript.pending = null;
  } catch (cause) {
    const error = new Error(`${asSentence(cause.message)}${transcript.spoken.length ? " The words so far are kept." : ""}`);
    isMissing = Boolean(transcript.pending) || talk.heldSeconds > SLACK_SECONDS;
    backlog.dispatchEvent(Object.assign(new Event("failure"), { talk, error }));
  }
  backlog.talks.shift();
  const [next] = talksOf(transcript);
  if (next) settle(transcript, { isPartial: transcript.isPartial || isMissing, uncaptionedFrom: next.heldFrom });
  else if (isMissing) transcript.update({ isBehind: true, stop: null }); // for the next time that it is opened
  else settle(transcript, { stop: null });
  announce();
}

/** The words that are still open will get no better. */
function settle(transcript, fields) {
  const segments = transcript.pending?.segment.text ? [transcript.pending.segment] : [];
  transcript.receive({ segments }, { pending: null, uncaptionedFrom: null, isBehind: false, ...fields });
}
