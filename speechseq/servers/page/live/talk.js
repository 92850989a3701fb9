// The sound from one press to its Stop, on its way to the server. What has no final caption yet is held, and is
// sent again on a new connection if this one fails, however long that takes.
import { sleep } from "../dom.js";
import { ServerError, connect, errorOf, server } from "../server.js";
import { Captions } from "./captions.js";
import { BLOCK_SECONDS } from "./microphone.js";
import { checkPhrases } from "./phrases.js";

// All count from the server's last answer. It answers several times a second, also to silence.
const NOTICE_SECONDS = 4;
const RECONNECT_SECONDS = 20;
const RETRY_SECONDS = 2;
// Of sound that is sent and not yet heard. A ping would time out behind a long backlog.
const MOST_AHEAD_SECONDS = 30;
const CAUGHT_UP_SECONDS = 3;

const now = () => performance.now() / 1000;

export class Talk {
  isStopped = false;
  isAbandoned = false;
  trouble = null; // an error, while captions are held up
  #held = [];
  #sent = 0; // of the held blocks, on this connection
  #socket = null;
  #hasSentEnd = false;
  #answeredAt = 0;
  #captions = null;
  #onAbandon = null;

  /** `start` is the time of its first block. `onState` is called when `trouble` or the transcript's `isBehind` may have changed. */
  constructor(transcript, { start, rate, options, onState, onWake = () => {} }) {
    Object.assign(this, { transcript, rate, options, onState, onWake });
    this.heldFrom = start;
  }

  add(block) {
    this.#held.push(block);
    this.#send();
  }

  stop() {
    this.isStopped = true;
    this.#send();
  }

  abandon() {
    this.isAbandoned = true;
    this.#onAbandon?.();
  }

  get heldSeconds() {
    return this.#held.length * BLOCK_SECONDS;
  }

  /** Ends with the last caption, or with an error that trying again would not mend. */
  async caption() {
    this.#answeredAt = now();
    const watch = setInterval(() => {
      if (now() - this.#answeredAt > NOTICE_SECONDS && !this.trouble) this.#setTrouble(new Error("The server is not answering."));
    }, 500);
    try {
      await Promise.race([new Promise((resolve) => (this.#onAbandon = resolve)), this.#converseUntilDone()]);
    } finally {
      clearInterval(watch);
      this.#socket?.close();
    }
  }

  #setTrouble(error) {
    this.trouble = error;
    if (error && !this.transcript.isBehind) this.transcript.update({ isBehind: true });
    this.onState();
  }

  async #converseUntilDone() {
    while (!this.isAbandoned) {
      try {
        await connect(() => this.#setTrouble(new Error("The server needs its API key.")));
        await checkPhrases(this.options.filter(([name]) => name === "wake").map(([, text]) => text));
        return this.isAbandoned || (await this.#converse());
      } catch (error) {
        if (!error.mayPass) throw error;
        this.#setTrouble(error);
        await sleep(RETRY_SECONDS);
      }
    }
  }

  #converse() {
    const address = new URL("page/listen", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    address.search = new URLSearchParams([["sample_rate", this.rate], ...this.options]);
    if (server.key) address.searchParams.set("api_key", server.key);
    const socket = (this.#socket = new WebSocket(address));
    this.#captions = new Captions(this.transcript, this.heldFrom);
    [this.#sent, this.#hasSentEnd] = [0, false];
    return new Promise((resolve, reject) => {
      let failure = new ServerError("The server is busy, or the network does not let live captions through.");
      let timer;
      const end = (error) => {
        clearTimeout(timer);
        socket.onmessage = socket.onclose = null;
        socket.close(); // which a stalled connection never confirms
        if (error) reject(error);
        else resolve();
      };
      const expectAnswer = () => {
        clearTimeout(timer);
        timer = setTimeout(() => end(new ServerError("The server is not answering.")), 1000 * RECONNECT_SECONDS);
      };
      expectAnswer();
      socket.onopen = () => {
        failure = new ServerError("The connection to the server was lost.");
        this.#send();
      };
      socket.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        expectAnswer();
        if (event.type === "error") failure = errorOf(event);
        else this.#take(event);
      };
      socket.onclose = ({ code }) => end(code === 1000 && this.#hasSentEnd ? null : failure);
    });
  }

  #take(event) {
    const { transcript } = this;
    this.#answeredAt = now();
    if (this.trouble) this.#setTrouble(null);
    this.#captions.take(event);
    if (event.type === "wake" && transcript.wakes.length) this.onWake(transcript.wakes.at(-1));
    const count = Math.min(this.#blocksUntil(this.#captions.finalUntil), this.#sent);
    for (const { length } of this.#held.splice(0, count)) this.heldFrom += length / this.rate;
    this.#sent -= count;
    if (transcript.isBehind && !this.isStopped && this.heldFrom + this.heldSeconds < this.#captions.heardUntil + CAUGHT_UP_SECONDS) {
      transcript.update({ isBehind: false });
      this.onState();
    }
    this.#send();
  }

  #blocksUntil(seconds) {
    return Math.max(Math.floor((seconds - this.heldFrom) / BLOCK_SECONDS + 1e-6), 0);
  }

  #send() {
    if (this.#socket?.readyState !== WebSocket.OPEN || this.#hasSentEnd) return;
    const most = Math.min(this.#held.length, this.#blocksUntil(this.#captions.heardUntil + MOST_AHEAD_SECONDS));
    while (this.#sent < most) this.#socket.send(this.#held[this.#sent++]);
    this.#hasSentEnd = this.isStopped && this.#sent === this.#held.length;
    if (this.#hasSentEnd) this.#socket.send(JSON.stringify({ type: "end" }));
  }
}
