// Which recording a saved result belongs to, by their names.
import { stemOf } from "../dom.js";

const plain = (name) => name.normalize().toLowerCase();
// Browsers and file managers number a second file of one name, before its extension.
const unnumbered = (name) => plain(name).replace(/( ?\(\d+\)|( -)? copy( \d+)?)+(?=(\.\w+)?$)/, "");

/** The command writes talk.json or, where two names would clash, talk.mp4.json. The closest name wins. */
export function recordingFor(name, recordings) {
  const find = (ofResult, ofRecording) => {
    const stem = stemOf(ofResult(name));
    return recordings.find((file) => [ofRecording(file.name), stemOf(ofRecording(file.name))].includes(stem));
  };
  return find(plain, plain) ?? find(unnumbered, plain) ?? find(unnumbered, unnumbered);
}
