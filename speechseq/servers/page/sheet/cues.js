// Subtitles over the picture: the very cues of the VTT download, renewed after each change.
import { element, sleep } from "../dom.js";
import { library } from "../kept/library.js";
import { server } from "../server.js";
import { player } from "./player.js";
import { write } from "./writing.js";

const RENEWAL_SECONDS = 1;
// Each renewal is work for the server, which is still reading the file.
const RENEWAL_WHILE_READING_SECONDS = 10;
let shown = null; // the segments that the cues were made of
let isRenewing = false;

async function renew() {
  if (isRenewing) return;
  isRenewing = true;
  while (library.current && player.videoWidth && library.current.segments !== shown) {
    const transcript = library.current;
    const { segments } = transcript;
    try {
      const vtt = await write(transcript, "vtt");
      if (transcript !== library.current) continue;
      showTrack(vtt);
      shown = segments;
    } catch (error) {
      if (error.status !== 429) break; // the old cues stay until the next change
    }
    let waited = 0;
    do await sleep(RENEWAL_SECONDS);
    while (library.current?.stop && (waited += RENEWAL_SECONDS) < RENEWAL_WHILE_READING_SECONDS);
  }
  isRenewing = false;
}

function showTrack(vtt) {
  const old = player.querySelector("track");
  const mode = old?.track.mode ?? "showing"; // the user may have turned them off
  if (old) {
    old.track.mode = "disabled";
    URL.revokeObjectURL(old.src);
    old.remove();
  }
  if (!vtt) return;
  const src = URL.createObjectURL(new Blob([vtt], { type: "text/vtt" }));
  player.appendChild(element("track", { src, kind: "subtitles", label: "Transcript" })).track.mode = mode;
}

library.addEventListener("open", () => showTrack((shown = null)));
library.addEventListener("change", renew);
player.addEventListener("loadedmetadata", renew);
server.addEventListener("setup", renew);
