// A transcript as a file. The server's writers make it, so it is what the command would write.
import { clock, stemOf } from "../dom.js";
import { turnsOf } from "../kept/moves.js";
import { voiceOf } from "../kept/transcript.js";
import { formOf, request } from "../server.js";

const WRITING_SECONDS = 30;
const PARTIAL = "This transcript is partial";

export const saysPartial = (warning) => warning.startsWith(PARTIAL);

export function warningsOf({ warnings, isIncomplete, isPartial, isLive, seconds }) {
  const ofTalk = isPartial ? "the talk was interrupted, and some speech got no captions" : "some speech has no captions yet";
  return isIncomplete ? [...warnings, `${PARTIAL}: ${isLive ? ofTalk : `it ends at ${clock(seconds)}`}`] : warnings;
}

/** Only for the clipboard, and for when the server is gone. */
export function plainText({ spoken }) {
  return spoken.map((segment) => `${voiceOf(segment) && `[${voiceOf(segment)}] `}${segment.text}\n`).join("");
}

export function resultJson(transcript) {
  const { language, spoken: segments } = transcript;
  const text = segments.map((segment) => segment.text).join(" ");
  return JSON.stringify({ text, language, segments, turns: turnsOf(transcript), warnings: warningsOf(transcript) });
}

/** `result` is a blob of JSON. */
export function rewrite(result, format, name = "") {
  const signal = AbortSignal.timeout(1000 * WRITING_SECONDS);
  return request("page/written", { method: "POST", body: formOf(result, [["format", format], ["name", name]]), signal });
}

export const stemFor = ({ name, isLive }) => (isLive ? name.replaceAll(":", "-") : stemOf(name)) || "transcript";
export const write = (transcript, format) => rewrite(new Blob([resultJson(transcript)]), format, stemFor(transcript));
