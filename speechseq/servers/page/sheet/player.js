// Plays the open transcript's recording. Where the browser cannot decode its sound, the server does.
import { $, clock, say } from "../dom.js";
import { library } from "../kept/library.js";
import { connect, formOf, request } from "../server.js";
import { wavOf } from "../wav.js";

const SERVER_SAMPLE_RATE = 16_000;
const MOST_DRIFT_SECONDS = 0.15;

export const player = $("player");
const dub = $("dub"); // the server's sound, beside a picture that the browser can show
const status = $("player-status");
const sounds = new WeakMap(); // by recording
let loading = new AbortController();
let isMicrophoneOpen = false;

/** Nothing plays meanwhile, since the microphone would hear it. */
export function setMicrophoneOpen(isOpen) {
  isMicrophoneOpen = isOpen;
  document.body.classList.toggle("is-recording", isOpen);
  if (isOpen) player.pause();
}

export function seekTo(seconds) {
  if (player.src) player.currentTime = Math.max(seconds, 0);
}

export function playFrom(seconds) {
  seekTo(seconds);
  play(player);
}

export function togglePlaying() {
  if (player.paused) play(player);
  else player.pause();
}

function play(media) {
  if (media.src && !isMicrophoneOpen) media.play().catch(() => {}); // the status says when it cannot
}

function setSource(media, blob) {
  URL.revokeObjectURL(media.src);
  if (blob) media.src = URL.createObjectURL(blob);
  else media.removeAttribute("src");
  media.load();
}

function load() {
  const recording = library.current?.recording;
  loading.abort();
  loading = new AbortController();
  say(status);
  $("mismatch").hidden = true;
  setSource(dub, null);
  setSource(player, recording);
  $("playback").hidden = !recording;
  $("sheet").classList.remove("has-picture");
  let isReplaced = false;
  const replaceOnce = () => {
    if (!isReplaced) replaceSound(recording, loading.signal);
    isReplaced = true;
  };
  player.onloadeddata = () => hasSound() || replaceOnce();
  player.onerror = replaceOnce;
}

/** A result does not say how long its recording is, but its words must fit, and seldom end early. */
function checkLength() {
  const { isLive, isPartial, recording, trustedBytes, seconds } = library.current;
  const { duration } = player;
  const isShort = duration < 0.95 * seconds - 1; // some formats only let a browser estimate it
  const isLong = !isPartial && duration > 1.5 * seconds + 30 && duration < Infinity;
  $("mismatch").hidden = isLive || recording.size === trustedBytes || !(isShort || isLong);
  if ($("mismatch").hidden) return;
  $("mismatch").firstChild.data = `This may be the wrong recording: it lasts ${clock(duration)}, and the text ends at ${clock(seconds)}. `;
}

/** A browser plays a film whose sound it cannot decode as if it had none, and each has its own way to tell. */
function hasSound() {
  if ("mozHasAudio" in player) return player.mozHasAudio;
  if (player.audioTracks) return player.audioTracks.length > 0;
  const tracks = player.captureStream?.().getTracks();
  tracks?.forEach((track) => track.stop());
  return tracks?.some(({ kind }) => kind === "audio") ?? true;
}

async function replaceSound(recording, signal) {
  try {
    if (!sounds.has(recording)) {
      await recording.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error("The file has been moved or changed. Add it again.");
      });
      await connect((message) => say(status, message));
      if (!signal.aborted) say(status, "This browser cannot play this file’s sound, so the server is converting it…");
      const pcm = await request("page/sound", { method: "POST", body: formOf(recording), signal });
      sounds.set(recording, wavOf(pcm, SERVER_SAMPLE_RATE));
    }
    if (signal.aborted) return;
    const [time, wasPlaying] = [player.currentTime, !player.paused];
    const keepsPicture = player.videoWidth > 0 && !player.error;
    setSource(keepsPicture ? dub : player, sounds.get(recording));
    if (keepsPicture) followPicture();
    else (wasPlaying ? playFrom : seekTo)(time);
    say(status, keepsPicture || !recording.type.startsWith("video/") ? "" : "This browser cannot show this file’s picture.");
  } catch (error) {
    if (signal.aborted) return;
    say(status, new Error(`The recording cannot be played. ${error.message}`));
    $("attach").hidden = false;
  }
}

function followPicture() {
  if (!dub.src) return;
  const { currentTime, playbackRate, volume, muted } = player;
  Object.assign(dub, { playbackRate, volume, muted });
  if (player.seeking || Math.abs(dub.currentTime - currentTime) > MOST_DRIFT_SECONDS * playbackRate) dub.currentTime = currentTime;
  if (player.paused || player.seeking) dub.pause();
  else if (dub.paused && !dub.ended) play(dub);
}

for (const type of ["play", "pause", "seeking", "seeked", "timeupdate", "ratechange", "volumechange"]) {
  player.addEventListener(type, followPicture);
}
player.onloadedmetadata = () => {
  $("sheet").classList.toggle("has-picture", player.videoWidth > 0);
  checkLength();
};
player.onplay = () => isMicrophoneOpen && player.pause(); // by a media key
player.onratechange = () => ($("speed").value = player.playbackRate);
$("speed").onchange = () => (player.playbackRate = player.defaultPlaybackRate = Number($("speed").value));
for (const id of ["attach", "change-recording", "choose-another"]) $(id).onclick = () => $("recording").click();
$("trust").onclick = () => {
  library.current.update({ trustedBytes: library.current.recording.size });
  checkLength();
};
$("recording").onchange = ({ target }) => {
  if (target.files.length) library.current.update({ recording: target.files[0] });
  target.value = "";
};
library.addEventListener("open", load);
library.addEventListener("recording", load);
