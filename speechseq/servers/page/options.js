// What to expect of the next recording.
import { $, listOf } from "./dom.js";
import { recall, remember } from "./remembered.js";
import { server } from "./server.js";

for (const field of $("options").querySelectorAll("input, textarea, select")) {
  field.value = recall(field.id) ?? field.value;
  field.addEventListener("input", () => remember(field.id, field.value));
}
server.addEventListener("setup", () => {
  $("hotwords-field").hidden = !server.setup.hotwords;
});

/** As the fields of a form or a query. */
export function liveOptions() {
  return $("hotwords-field").hidden ? [] : listOf($("hotwords").value).map((text) => ["hotword", text]);
}

export function fileOptions() {
  const speakers = $("speaker-count").value;
  return [...liveOptions(), ...(speakers ? [["speakers", speakers]] : [])];
}
