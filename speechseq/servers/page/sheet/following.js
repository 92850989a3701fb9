// Marks the spoken word, and keeps it in view until the user scrolls away from it.
import { $ } from "../dom.js";
import { library } from "../kept/library.js";
import { isInView, scrollTo, spanAt } from "./lines.js";
import { player } from "./player.js";
import { isCorrecting } from "./typing.js";

// A seek lands a hair before the time that was asked for.
const SEEK_ERROR_SECONDS = 0.005;
const MOST_SPARE_SHARE = 0.6;
const box = $("transcript");
let spoken = null;
let isFollowing = true;
let lastTop = 0;
let frame = 0;
let tallest = 0; // that the captions have been
let spare = 0; // the room below them, which keeps them so

const isCaptioning = () => (library.current?.uncaptionedFrom ?? null) !== null && player.paused;
const isAtEnd = () => box.scrollHeight - box.scrollTop - box.clientHeight < 8;

function placeAt(seconds) {
  const hasBegun = ({ start }) => start <= seconds + SEEK_ERROR_SECONDS;
  const line = library.current.segments.findLastIndex(({ words }) => words.length && hasBegun(words[0]));
  return line < 0 ? null : { line, word: library.current.segments[line].words.findLastIndex(hasBegun) };
}

/** On every frame: "timeupdate" comes four times a second, which skips short words. */
function follow() {
  cancelAnimationFrame(frame);
  if (!library.current) return;
  if (!player.paused) frame = requestAnimationFrame(follow);
  const span = (player.src && (player.currentTime || !player.paused) && spanAt(placeAt(player.currentTime))) || null;
  const hasMoved = span !== spoken;
  if (hasMoved) {
    spoken?.classList.remove("playing");
    span?.classList.add("playing");
    spoken = span;
  }
  if (hasMoved && !player.paused) keepInView();
}

function keepInView() {
  if (!isFollowing || isCorrecting()) return;
  if (isCaptioning()) showEnd();
  else if (spoken && !isInView(spoken)) scrollTo(spoken);
  lastTop = box.scrollTop;
}

/** A guess that gets shorter leaves room below it, or all the text would jump down and up again. */
function showEnd() {
  const height = box.scrollHeight - spare;
  tallest = tallest - height > box.clientHeight * MOST_SPARE_SHARE ? height : Math.max(tallest, height);
  setSpare(tallest - height);
  box.scrollTop = box.scrollHeight;
}

function setSpare(pixels) {
  $("pending").style.marginBottom = `${(spare = pixels)}px`;
}

function forgetHeight() {
  setSpare((tallest = 0));
}

function setFollowing(value) {
  isFollowing = value;
  $("follow").hidden = value || !(spoken || isCaptioning());
}

function catchUp() {
  follow();
  setFollowing(true);
  keepInView();
}

box.onscroll = () => {
  // Captions that arrive move the end away too, but only the user scrolls upwards.
  if (isCaptioning()) setFollowing(isAtEnd() || (isFollowing && box.scrollTop >= lastTop));
  else setFollowing(!spoken?.isConnected || isInView(spoken));
  lastTop = box.scrollTop;
};
$("follow").onclick = catchUp;
player.addEventListener("seeking", catchUp);
player.addEventListener("play", catchUp);
player.addEventListener("pause", follow);
new ResizeObserver(() => (forgetHeight(), keepInView())).observe(box);
library.addEventListener("open", () => {
  forgetHeight();
  box.scrollTop = 0;
  catchUp();
});
library.addEventListener("change", () => {
  follow();
  setFollowing(isFollowing);
  if (isCaptioning()) keepInView();
});
