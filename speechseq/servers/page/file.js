import { $, access, checkAccess, clock, element, say } from "./common.js";

const DOUBTFUL = 0.7;
const [player, transcript] = [$("player"), $("transcript")];
let request = null;
let words = []; // each with its element

$("choose").onclick = () => $("file").click();
$("cancel").onclick = () => {
  request.abort();
  $("choose").focus();
};
$("file").onchange = ({ target }) => {
  if (target.files.length) transcribe(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.ondragleave();
  const { files } = event.dataTransfer;
  if (files.length > 1) say("file-status", "drop one file at a time", true);
  else if (files.length) transcribe(files[0]);
};

async function transcribe(file) {
  try {
    await checkAccess();
  } catch (error) {
    return say("file-status", error.message, true);
  }
  request?.abort();
  startAfresh(file);
  const upload = (request = new XMLHttpRequest()); // fetch reports no progress of an upload
  let taken = 0;
  const takeLines = () => {
    if (upload.status !== 200) return;
    const lines = upload.responseText.slice(taken).split("\n").slice(0, -1);
    for (const line of lines) {
      taken += line.length + 1;
      show(JSON.parse(line), file);
    }
  };
  upload.upload.onprogress = ({ loaded, total }) => showProgress("uploading…", loaded / total);
  upload.upload.onload = () => showProgress("transcribing…");
  upload.onprogress = takeLines;
  upload.onload = () => (upload.status === 200 ? takeLines() : say("file-status", refusalOf(upload), true));
  upload.onerror = () => say("file-status", "the connection was lost", true);
  upload.onabort = () => say("file-status", "cancelled");
  upload.onloadend = () => ($("working").hidden = true);
  upload.open("POST", "page/transcript");
  if (access.key) upload.setRequestHeader("Authorization", `Bearer ${access.key}`);
  const form = new FormData();
  form.set("file", file);
  upload.send(form);
}

function refusalOf(upload) {
  try {
    return JSON.parse(upload.responseText).error.message;
  } catch {
    return `the upload was refused: ${upload.status} ${upload.statusText}`; // by a proxy
  }
}

function startAfresh(file) {
  for (const address of [player.src, ...[...$("downloads").children].map((link) => link.href)]) {
    URL.revokeObjectURL(address);
  }
  words = [];
  transcript.replaceChildren();
  $("downloads").replaceChildren();
  $("file-name").textContent = file.name;
  player.src = URL.createObjectURL(file);
  player.hidden = transcript.hidden = true;
  $("working").hidden = false;
  showProgress("uploading…", 0);
}

function showProgress(doing, share) {
  say("file-status", doing);
  if (Number.isFinite(share)) $("progress").value = share;
  else $("progress").removeAttribute("value");
}

function show({ error, files, segment, seconds, duration }, file) {
  if (error) return say("file-status", error.message, true);
  if (!files) {
    if (segment) addSegment(segment);
    return showProgress("transcribing…", seconds / duration);
  }
  if (!words.length) return say("file-status", "no speech was found");
  const playing = player.error ? "This browser cannot play the file." : "Click a word to hear it.";
  say("file-status", `${playing} Shaded words are doubtful.`);
  for (const [format, text] of Object.entries(files)) {
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    const download = `${file.name.replace(/\.[^.]*$/, "")}.${format}`;
    $("downloads").append(element("a", { href, download }, format.toUpperCase()));
  }
}

function addSegment(segment) {
  const line = element("p", { dir: "auto" }, element("time", {}, clock(segment.start)));
  for (const word of segment.words) {
    const title = `${clock(word.start)}, ${Math.round(100 * word.probability)}% sure`;
    // One stop for Tab in all, or a long transcript would stand between the keyboard and the downloads.
    const span = element("span", { className: "word", role: "button", title, tabIndex: words.length ? -1 : 0 }, word.word);
    span.classList.toggle("doubtful", word.probability < DOUBTFUL);
    words.push({ ...word, span });
    line.append(" ", span);
  }
  transcript.append(line);
  transcript.hidden = false;
  player.hidden = Boolean(player.error);
}

function select(word, play) {
  transcript.querySelector('[tabindex="0"]').tabIndex = -1;
  word.span.tabIndex = 0;
  word.span.focus();
  if (!play) return;
  player.currentTime = word.start;
  player.play().catch(() => {}); // the status line says when it cannot
}

transcript.onclick = ({ target }) => {
  const word = words.find(({ span }) => span === target);
  if (word) select(word, true);
};
transcript.onkeydown = (event) => {
  const at = words.findIndex(({ span }) => span === event.target);
  const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: words.length - 1, Enter: at, " ": at };
  const word = words[moves[event.key]];
  if (!word) return;
  event.preventDefault();
  select(word, event.key === "Enter" || event.key === " ");
};
player.ontimeupdate = player.onpause = () => {
  transcript.querySelector(".playing")?.classList.remove("playing");
  if (!player.paused) words.findLast(({ start }) => start <= player.currentTime + 0.01)?.span.classList.add("playing");
};
