export const $ = (id) => document.getElementById(id);
export const access = { key: "" };

/** Text from the server or the user only ever becomes a text node. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(id, text, failed = false) {
  $(id).textContent = text.charAt(0).toUpperCase() + text.slice(1);
  $(id).classList.toggle("failed", failed);
}

export function clock(seconds) {
  const text = new Date(seconds * 1000).toISOString().slice(11, 19);
  return text.replace(/^0(0:0?)?/, "");
}

/** A browser is not told why a WebSocket or an upload was refused, so the key is tried here first. */
export async function checkAccess() {
  const headers = access.key ? { Authorization: `Bearer ${access.key}` } : {};
  const response = await fetch("v1/models", { headers }).catch(() => {
    throw new Error("the server cannot be reached");
  });
  $("unlock").hidden = response.status !== 401;
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  $("model").textContent = body.data[0].id;
}
