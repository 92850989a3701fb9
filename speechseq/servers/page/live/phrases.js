// The field for wake phrases, with what the server has to say of them.
import { $, asSentence, listOf, say } from "../dom.js";
import { requestJson, server } from "../server.js";

const TYPING_PAUSE_SECONDS = 0.5;
let timer = 0;
let hasAdvised = false;

export const typedPhrases = () => listOf($("phrases").value);
export const quoted = (phrases) => new Intl.ListFormat("en").format(phrases.map((phrase) => `“${phrase}”`));

/** Gives the warnings, and throws if a phrase cannot be used. */
export async function checkPhrases(phrases) {
  if (!phrases.length) return [];
  return (await requestJson(`page/phrases?${new URLSearchParams(phrases.map((phrase) => ["wake", phrase]))}`)).warnings;
}

async function showAdvice() {
  const typed = $("phrases").value;
  const advice = await checkPhrases(typedPhrases()).then(
    (warnings) => warnings.map(asSentence).join(" "),
    (error) => (error.mayPass ? "" : error.message),
  );
  if (typed !== $("phrases").value) return;
  say($("phrases-status"), advice && new Error(advice));
  if (advice && document.activeElement === $("phrases")) $("phrases-status").scrollIntoView({ block: "nearest" });
}

$("phrases").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(showAdvice, 1000 * TYPING_PAUSE_SECONDS);
};
server.addEventListener("setup", () => {
  const { phrases } = server.setup;
  if (!hasAdvised) showAdvice(); // on phrases from before a reload or before the key
  hasAdvised = true;
  $("server-phrases").textContent = phrases.length ? `Left empty, the server’s own are marked: ${quoted(phrases)}.` : "";
});
