// The microphone as blocks of 16-bit PCM.
import { sleep } from "../dom.js";
import { ANSWER_SECONDS, ServerError } from "../server.js";

export const BLOCK_SECONDS = 0.04;
const WITHDRAWN = "The microphone was unplugged, or its permission was withdrawn.";
const CAUSES = {
  NotAllowedError: "The microphone is blocked. Allow it for this site, beside the address, and press again.",
  NotFoundError: "No microphone was found. Plug one in, and press again.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

let context = null;
let loading = null;

/** To be called within the press, because Safari starts audio only there. A `rate` is that of a talk to go on with. */
export function startAudio(rate = context?.sampleRate) {
  if (!navigator.mediaDevices) throw new Error("The microphone works only at an address that starts with https:// or http://localhost.");
  if (!context || context.sampleRate !== rate) {
    context?.close();
    [context, loading] = [new AudioContext({ sampleRate: rate }), null];
  }
  context.resume();
  return context;
}

/** `onLost` gets an error if it ends by itself. Gives its node, and the function that closes it. */
export async function openMicrophone(onBlock, onLost) {
  loading ??= context.audioWorklet.addModule("page/live/capture.js");
  const isLoaded = await Promise.race([loading.then(() => true, () => (loading = null)), sleep(ANSWER_SECONDS)]);
  if (!isLoaded) throw new ServerError();
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: { echoCancellation: false, noiseSuppression: false } })
    .catch((error) => {
      throw new Error(CAUSES[error.name] ?? CAUSES.NotReadableError);
    });
  const [track] = stream.getAudioTracks();
  const source = context.createMediaStreamSource(stream);
  const capture = new AudioWorkletNode(context, "capture", {
    channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0,
    processorOptions: { blockSamples: Math.round(context.sampleRate * BLOCK_SECONDS) },
  });
  capture.port.onmessage = ({ data }) => onBlock(data);
  source.connect(capture);
  track.onended = () => onLost(new Error(WITHDRAWN));
  track.onmute = () => onLost(new Error("The system has muted the microphone, or given it to another program."));
  // Not every way in which a track ends has an event.
  const watch = setInterval(() => track.readyState === "ended" && track.onended(), 1000);
  const close = () => {
    clearInterval(watch);
    capture.port.onmessage = track.onended = track.onmute = null;
    capture.port.postMessage("stop");
    source.disconnect();
    track.stop();
    context.suspend();
  };
  return { source, close };
}
