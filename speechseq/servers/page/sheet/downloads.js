import { $, asSentence, element, say } from "../dom.js";
import { library } from "../kept/library.js";
import { connect, server } from "../server.js";
import { plainText, resultJson, stemFor, write } from "./writing.js";

const WITHOUT_SERVER = { txt: plainText, json: resultJson };
const status = $("download-status");

async function download(format) {
  const transcript = library.current;
  const name = `${stemFor(transcript)}${transcript.isIncomplete ? ".partial" : ""}.${format}`;
  say(status, `Writing ${format.toUpperCase()}…`);
  try {
    await connect((message) => say(status, message));
    offer(await write(transcript, format), name);
    say(status);
  } catch (error) {
    const fallback = WITHOUT_SERVER[format];
    if (fallback) offer(fallback(transcript), name);
    if (fallback) say(status, `${asSentence(error.message)} The page has written this file by itself.`);
    else say(status, new Error(`${asSentence(error.message)} ${error.mayPass ? "TXT and JSON work without it." : "TXT and JSON can still be downloaded."}`));
  }
}

function offer(content, download) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function drawFormats() {
  const all = server.setup?.formats ?? Object.keys(WITHOUT_SERVER);
  const formats = all.filter((format) => format !== "rttm" || library.current?.speakers.length);
  if ($("formats").textContent === formats.join("").toUpperCase()) return;
  $("formats").replaceChildren(...formats.map((format) =>
    element("button", { onclick: () => download(format), title: `Download as .${format}` }, format.toUpperCase())));
}

$("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(plainText(library.current));
    say(status, "Copied.");
  } catch {
    // There is no clipboard to write to without HTTPS.
    getSelection().selectAllChildren($("transcript"));
    say(status, "The text is selected. Press Ctrl+C to copy it.");
  }
};
server.addEventListener("setup", drawFormats);
library.addEventListener("open", () => (say(status), drawFormats()));
library.addEventListener("change", () => {
  if (!library.current.stop && status.textContent === "Copied.") say(status);
  drawFormats();
});
