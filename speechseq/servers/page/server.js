// Requests, the API key, and the server's failures in words for people.
import { $, say } from "./dom.js";
import { recall, remember } from "./remembered.js";

export const ANSWER_SECONDS = 10;
const NO_ANSWER = "The server does not answer. Check that “speechseq serve” is running.";
const FAILURES = {
  invalid_api_key: [401, "The server needs its API key."],
  forbidden: [403, "The server does not take requests at this address. Whoever runs it can allow that."],
  idle: [408, "The connection to the server was too slow."],
  busy: [429, "The server is busy with other people’s work."],
  internal_error: [500, "Something went wrong on the server. Whoever runs it can see why in its log."],
  model_unavailable: [400, "This server cannot tell speakers apart. Set Speakers to “No labels”."],
  stopping: [503, "The server is being stopped."],
};

/** Sends "setup" whenever `setup` has been read. */
export const server = Object.assign(new EventTarget(), { key: recall("key"), setup: null });
const waitingForKey = [];

/** `status` is 0 where nothing came back. `isFinal` says that trying again cannot help, whatever the options. */
export class ServerError extends Error {
  constructor(message = NO_ANSWER, status = 0, isFinal = false) {
    super(message);
    Object.assign(this, { status, isFinal });
  }

  get mayPass() {
    return [0, 401, 408, 429, 502, 503, 504].includes(this.status);
  }
}

export const authorization = () => (server.key ? { Authorization: `Bearer ${server.key}` } : {});

/** The server knows every file as "the upload", and writes for those who run it or program for it. */
export function reword(message) {
  return message
    .replace(/^the upload is not a transcript: .*segments\[(\d+)\].*/s, (_, index) => `Line ${Number(index) + 1} of this transcript is damaged`)
    .replace(/^the upload is not a transcript: .*/s, "This JSON file is not a transcript from speechseq or Whisper")
    .replace(/^the upload is not valid JSON(, from line \d+ on)?.*/, "This file is damaged or incomplete$1")
    .replace(/^the upload: FFmpeg has no decoder.*/, "This file’s sound is in a format that the server cannot read")
    .replace(/^the upload: its /, "This file’s ")
    .replace(/^the upload: not /, "This file is not ")
    .replace(/^the upload(: it)? /, "This file ")
    .replace(/^the upload: /, "This file cannot be read: ")
    .replace(/ \(--max-\w+\)$/, ", which is the most that this server takes");
}

/** Of the server's { code, message }. */
export function errorOf({ code, message }) {
  const [status, text] = FAILURES[code] ?? [400, reword(message)];
  return new ServerError(text, status, code === "forbidden" || /^the (upload|audio)\b/.test(message));
}

export function refusalOf(status, body) {
  try {
    return errorOf(JSON.parse(body).error);
  } catch {
    if (status === 413) return new ServerError("This file is too large for the network between you and the server.", status, true);
    return new ServerError("Something else answered in place of the server. Check that it is running, and that you are logged in.", status);
  }
}

/** Gives the response's body as a blob. */
export async function request(path, options = {}) {
  let response, body;
  try {
    response = await fetch(path, { ...options, headers: authorization() });
    body = await response.blob();
  } catch {
    throw new ServerError();
  }
  if (response.status === 401) $("unlock").hidden = false;
  if (!response.ok) throw refusalOf(response.status, await body.text());
  // A proxy's own page, such as a login.
  if (body.type.startsWith("text/html")) throw refusalOf(response.status, "");
  return body;
}

export async function requestJson(path) {
  const text = await (await request(path, { signal: AbortSignal.timeout(1000 * ANSWER_SECONDS) })).text();
  try {
    return JSON.parse(text);
  } catch {
    throw refusalOf(200, "");
  }
}

export function formOf(file, fields = []) {
  const form = new FormData();
  for (const [name, value] of fields) form.append(name, value);
  form.set("file", file, "upload");
  return form;
}

/** A browser is not told why a WebSocket or an upload was refused, so each starts here. Waits for the key. */
export async function connect(onLocked = () => {}) {
  try {
    return await readSetup();
  } catch (error) {
    if (error.status !== 401) throw error;
    onLocked("Waiting for the API key…");
    return new Promise((resolve) => waitingForKey.push(resolve));
  }
}

async function readSetup() {
  server.setup = await requestJson("page/setup");
  $("model").textContent = server.setup.model;
  $("unlock").hidden = true;
  say($("key-status"));
  server.dispatchEvent(new Event("setup"));
  for (const resolve of waitingForKey.splice(0)) resolve(server.setup);
  return server.setup;
}

$("unlock").onsubmit = async (event) => {
  event.preventDefault();
  const key = $("key").value.trim().replace(/^[“”‘’„«»]+|[“”‘’«»]+$/g, ""); // as a chat or a document quotes it
  try {
    const [odd] = key.match(/[^ -~]/u) ?? [];
    if (odd) throw new Error(`A key cannot hold “${odd}”. If you pasted it, try typing it.`);
    server.key = key;
    await readSetup();
    remember("key", key);
  } catch (error) {
    say($("key-status"), error.status === 401 ? new Error("That is not this server’s key.") : error);
  }
};
