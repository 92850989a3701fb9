import { $, access, checkAccess, clock, element, say } from "./common.js";
import { BLOCK_SECONDS, Spectrogram } from "./spectrogram.js";

let stop = null; // while listening
let isBusy = false; // from the press until the last words have come

$("live").onsubmit = async (event) => {
  event.preventDefault();
  if (isBusy) return stop?.();
  isBusy = $("phrase").readOnly = true;
  try {
    await listen();
    say("live-status", "");
  } catch (error) {
    say("live-status", error.message, true);
  } finally {
    isBusy = $("phrase").readOnly = false;
  }
};

function showButton(onPress) {
  stop = onPress;
  $("talk").textContent = stop ? "Stop" : "Press to talk";
  $("talk").classList.toggle("listening", Boolean(stop));
}

async function listen() {
  if (!navigator.mediaDevices) throw new Error("a browser gives the microphone only to localhost or to HTTPS");
  const context = new AudioContext(); // now, because Safari starts one only within the press
  let microphone;
  const release = () => microphone?.getTracks().forEach((track) => track.stop());
  try {
    await Promise.all([checkAccess(), context.audioWorklet.addModule("page/capture.js")]);
    microphone = await navigator.mediaDevices
      .getUserMedia({ audio: { echoCancellation: false, noiseSuppression: false } })
      .catch((error) => {
        throw new Error(`the microphone cannot be opened: ${error.message}`);
      });
    await converse(context.createMediaStreamSource(microphone), release);
  } finally {
    release();
    context.close();
    showButton(null);
  }
}

function converse(source, release) {
  const { context } = source;
  const address = new URL("v1/listen", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  address.search = new URLSearchParams({ sample_rate: context.sampleRate, wake: $("phrase").value });
  if (access.key) address.searchParams.set("api_key", access.key);
  const socket = new WebSocket(address);
  const spectrogram = new Spectrogram($("spectrogram"), source);
  const captions = new Captions();
  const capture = new AudioWorkletNode(context, "capture", {
    channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0,
    processorOptions: { blockSamples: Math.round(context.sampleRate * BLOCK_SECONDS) },
  });
  const unsent = []; // what is said while the socket opens
  capture.port.onmessage = ({ data }) => {
    spectrogram.advance();
    unsent.push(data);
    if (socket.readyState === WebSocket.OPEN) unsent.splice(0).forEach((block) => socket.send(block));
  };
  source.connect(capture);

  const finish = () => {
    capture.port.onmessage = null;
    release();
    socket.send(JSON.stringify({ type: "end" }));
    showButton(null);
    say("live-status", "finishing…");
  };
  let failure = "the server is busy or cannot be reached";
  socket.onopen = () => {
    failure = "the connection was lost";
    source.mediaStream.getTracks()[0].onended = finish; // unplugged
    showButton(finish);
    say("live-status", "listening…");
  };
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    if (event.type === "error") failure = event.message;
    else captions.show(event);
    if (event.type === "wake") spectrogram.mark(event);
  };
  return new Promise((resolve, reject) => {
    socket.onclose = ({ code }) => {
      capture.port.onmessage = null;
      captions.keepUnfinished();
      if (code === 1000) resolve();
      else reject(new Error(failure));
    };
  });
}

class Captions {
  committed = [];
  words = []; // of the open utterance, the committed ones included

  show(event) {
    if (event.type === "commit") this.committed.push(...event.words);
    if (event.type === "partial") this.words = event.text.split(" ");
    if (event.type === "wake") this.add(element("mark", {}, `${event.phrase} · ${clock(event.start)}`));
    if (event.type === "final") {
      // Speech that never pauses is cut among its committed words, and the partial that follows has the rest.
      this.committed = this.committed.filter((word) => word.start >= event.end);
      this.words = [];
      if (event.text) this.add(event.text);
    }
    this.draw();
  }

  keepUnfinished() {
    if (this.words.length) this.add(this.words.splice(0).join(" "));
    this.draw();
  }

  add(line) {
    $("finals").append(element("p", {}, line));
  }

  draw() {
    $("settled").textContent = this.words.slice(0, this.committed.length).join(" ");
    $("guess").textContent = this.words.slice(this.committed.length).join(" ");
    $("captions").scrollTop = $("captions").scrollHeight;
  }
}
