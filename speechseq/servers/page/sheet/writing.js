// A transcript as a file. The server's writers make it, so it is what the command would write.
import { clock, stemOf } from "../dom.js";
import { voiceOf } from "../kept/transcript.js";
import { formOf, request } from "../server.js";

const WRITING_SECONDS = 30;
const PARTIAL = "This transcript is partial";

export const saysPartial = (warning) => warning.startsWith(PARTIAL);

export function warningsOf({ warnings, isPartial, isLive, spoken }) {
  const extent = isLive ? "some speech got no captions" : `it ends at ${clock(spoken.at(-1)?.end ?? 0)}`;
  return isPartial ? [...warnings, `${PARTIAL}: ${extent}`] : warnings;
}

/** Only for the clipboard, and for when the server is gone. */
export function plainText({ spoken }) {
  return spoken.map((segment) => `${voiceOf(segment) && `[${voiceOf(segment)}] `}${segment.text}\n`).join("");
}

export function resultJson(transcript) {
  const { language, spoken: segments, turns } = transcript;
  const text = segments.map((segment) => segment.text).join(" ");
  return JSON.stringify({ text, language, segments, turns, warnings: warningsOf(transcript) });
}

/** `result` is a blob of JSON. */
export function rewrite(result, format, name = "") {
  const signal = AbortSignal.timeout(1000 * WRITING_SECONDS);
  return request("page/written", { method: "POST", body: formOf(result, [["format", format], ["name", name]]), signal });
}

export const stemFor = ({ name, isLive }) => (isLive ? name.replace(":", "-") : stemOf(name)) || "transcript";
export const write = (transcript, format) => rewrite(new Blob([resultJson(transcript)]), format, stemFor(transcript));
