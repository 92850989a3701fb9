// The sound from one press to its Stop, on its way to the server. What has no final caption yet is held, and is
// sent again on a new connection if this one fails.
import { sleep } from "../dom.js";
import { ServerError, connect, server } from "../server.js";
import { Captions } from "./captions.js";
import { checkPhrases } from "./phrases.js";

// All count from the server's last answer. It answers several times a second, also to silence.
const NOTICE_SECONDS = 4;
const RECONNECT_SECONDS = 20;
const GIVE_UP_SECONDS = 120;
const RETRY_SECONDS = 2;
const MOST_HELD_SECONDS = 180;
const PASSING_CODES = ["idle", "busy", "stopping"];

const now = () => performance.now() / 1000;

export class Talk {
  isStopped = false;
  trouble = null; // an error, while captions are held up
  #held = [];
  #sent = 0; // of the held blocks, on this connection
  #socket = null;
  #hasSentEnd = false;
  #answeredAt = 0;
  #isLocked = false;

  /** `start` is the time of its first block. `onState` is called when `trouble` may have changed. */
  constructor(transcript, { start, rate, options, onState, onWake }) {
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

  /** Ends with the last caption, or with an error that trying again would not mend. */
  async caption() {
    let watch;
    this.#answeredAt = now();
    const givenUp = new Promise((_, reject) => (watch = setInterval(() => this.#watch(reject), 500)));
    try {
      await Promise.race([givenUp, this.#converseUntilDone()]);
    } finally {
      clearInterval(watch);
      this.isOver = true;
      this.#socket?.close();
    }
  }

  #watch(giveUp) {
    if (this.#isLocked) this.#answeredAt = now();
    const quiet = now() - this.#answeredAt;
    if (quiet > GIVE_UP_SECONDS) giveUp(new Error("The server has not answered for two minutes."));
    else if (quiet > NOTICE_SECONDS && !this.trouble) this.#setTrouble(new Error("The server is not answering."));
  }

  #setTrouble(error) {
    this.trouble = error;
    this.onState();
  }

  async #converseUntilDone() {
    while (!this.isOver) {
      try {
        await connect(() => {
          this.#isLocked = true;
          this.#setTrouble(new Error("The server needs its API key."));
        });
        this.#isLocked = false;
        await checkPhrases(this.options.filter(([name]) => name === "wake").map(([, text]) => text));
        return this.isOver || (await this.#converse());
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
    const captions = new Captions(this.transcript, this.heldFrom);
    [this.#sent, this.#hasSentEnd] = [0, false];
    return new Promise((resolve, reject) => {
      let failure = new ServerError("The server is busy, or a proxy does not pass WebSockets.");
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
        if (event.type === "error") failure = new ServerError(event.message, PASSING_CODES.includes(event.code) ? 0 : 400);
        else this.#take(event, captions);
      };
      socket.onclose = ({ code }) => end(code === 1000 && this.#hasSentEnd ? null : failure);
    });
  }

  #take(event, captions) {
    this.#answeredAt = now();
    if (this.trouble) this.#setTrouble(null);
    captions.take(event);
    if (event.type === "wake") this.onWake(this.transcript.wakes.at(-1));
    const blockSeconds = (this.#held[0]?.length ?? 1) / this.rate;
    const finished = Math.floor((captions.finalUntil - this.heldFrom) / blockSeconds);
    const count = Math.min(Math.max(finished, this.#held.length - Math.round(MOST_HELD_SECONDS / blockSeconds), 0), this.#sent);
    this.#held.splice(0, count);
    this.#sent -= count;
    this.heldFrom += count * blockSeconds;
  }

  #send() {
    if (this.#socket?.readyState !== WebSocket.OPEN || this.#hasSentEnd) return;
    while (this.#sent < this.#held.length) this.#socket.send(this.#held[this.#sent++]);
    this.#hasSentEnd = this.isStopped;
    if (this.isStopped) this.#socket.send(JSON.stringify({ type: "end" }));
  }
}
