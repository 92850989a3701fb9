// What to expect of the next recording. Until the user chooses, the server's own settings hold.
import { $, element, listOf } from "./dom.js";
import { recall, remember } from "./remembered.js";
import { server } from "./server.js";

const MOST_SPEAKERS_OFFERED = 10;
const chosen = new Set(); // ids

function offerSpeakers(count) {
  if (![...$("speakers").options].some(({ value }) => value === String(count))) {
    $("speakers").append(element("option", { value: count }, count === 1 ? "1 person" : `${count} people`));
  }
}

const choiceOf = (id) => (chosen.has(id) ? [[id, $(id).value]] : []);

/** As the fields of a form or a query. */
export function liveOptions() {
  const hotwords = $("hotwords-field").hidden ? [] : listOf($("hotwords").value);
  return [...hotwords.map((text) => ["hotword", text]), ...choiceOf("fillers")];
}

export const fileOptions = () => [...liveOptions(), ...choiceOf("speakers")];

for (let count = 2; count <= MOST_SPEAKERS_OFFERED; count++) offerSpeakers(count);
for (const field of $("options").querySelectorAll("input, textarea, select")) {
  const recalled = recall(field.id);
  if (recalled) chosen.add(field.id);
  if (recalled) field.value = recalled;
  field.addEventListener("input", () => {
    chosen.add(field.id);
    remember(field.id, field.value);
  });
}
server.addEventListener("setup", () => {
  $("hotwords-field").hidden = !server.setup.hotwords;
  offerSpeakers(server.setup.speakers);
  for (const id of ["speakers", "fillers"]) if (!chosen.has(id)) $(id).value = server.setup[id];
});
