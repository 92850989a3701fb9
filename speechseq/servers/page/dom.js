export const $ = (id) => document.getElementById(id);

/** Text from the server or the user only ever becomes a text node. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** An error is shown as a failure. A screen reader would repeat a message that is set again. */
export function say(place, message = "") {
  const text = asSentence(message.message ?? message);
  if (place.textContent !== text) place.textContent = text;
  place.classList.toggle("failed", message instanceof Error);
}

/** The server's messages start in lower case and have no full stop. */
export function asSentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[^.…?!]$/.test(text) ? "." : "");
}

export function clock(seconds) {
  const text = new Date(seconds * 1000).toISOString().slice(11, 19);
  return text.replace(/^0(0:0?)?/, "");
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
export const isTyping = (target) => target.isContentEditable || target.matches("input, textarea, select");
export const stemOf = (name) => name.replace(/(\.partial)?\.(?=\d?[a-z])\w{1,5}$/i, "");

/** Items as people type or paste them: with commas, semicolons or a line each. */
export const listOf = (text) => text.split(/[,;\n\t，、]/).map((item) => item.trim()).filter(Boolean);
