// One file's way to the server, and its segments' way back.
import { ServerError, authorization, errorOf, formOf, refusalOf } from "../server.js";

/** `onLine` gets each line of progress. Gives what the result holds besides its segments. */
export function transcribe(file, options, { signal, onSent, onLine }) {
  return new Promise((resolve, reject) => {
    const upload = new XMLHttpRequest(); // fetch reports no progress of an upload
    const lost = () => reject(new ServerError("The connection to the server was lost."));
    let taken = 0;
    const takeLines = () => {
      if (!upload.getResponseHeader("Content-Type")?.includes("ndjson")) return;
      for (const text of upload.responseText.slice(taken).split("\n").slice(0, -1)) {
        taken += text.length + 1;
        const line = JSON.parse(text);
        if (line.error) reject(errorOf(line.error));
        else if (line.end) resolve(line.end);
        else onLine(line);
      }
    };
    upload.upload.onprogress = ({ loaded, total }) => onSent(loaded / total);
    upload.onprogress = takeLines;
    upload.onload = () => {
      takeLines();
      if (taken) lost(); // unless the last line has come
      else reject(refusalOf(upload.status, upload.responseText));
    };
    upload.onerror = lost;
    signal.addEventListener("abort", () => upload.abort());
    upload.open("POST", "page/transcript");
    for (const header of Object.entries(authorization())) upload.setRequestHeader(...header);
    upload.send(formOf(file, options));
  });
}
