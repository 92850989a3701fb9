// Files take their turns. Each has a row that says how it is getting on, until it is open or dismissed.
import { $, element, say, sleep } from "../dom.js";
import { isKept, library, open } from "../kept/library.js";
import { fileOptions } from "../options.js";
import { player } from "../sheet/player.js";
import { isCorrecting } from "../sheet/typing.js";

const QUIET_SECONDS = 10;
const BUSY_RETRY_SECONDS = 3;
const jobs = new Set();
let turn = Promise.resolve();

/** `check` runs at once and `work` in its turn; either throws what the user should read. */
export class Job {
  transcript = null;
  isActive = false;
  #status = element("p", { className: "status", role: "status" });
  #progress = element("progress", { ariaLabel: "Progress" });
  #buttons = element("span", { className: "row" });
  #quietTimer = 0;

  constructor(name, check, work) {
    Object.assign(this, { check, work });
    const title = element("strong", { title: name }, name);
    this.row = element("li", {}, title, this.#buttons, this.#status, this.#progress);
    $("queue").append(this.row);
    jobs.add(this);
    this.#start();
  }

  async #start() {
    const controller = new AbortController();
    const { signal } = controller;
    const cancelled = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    // A drop takes the place of what is open only if nothing else is on its way.
    this.displaces = [...jobs].some((job) => job.isActive) ? undefined : library.current;
    Object.assign(this, { isActive: true, transcript: null, options: fileOptions(), cancel: () => controller.abort() });
    this.#offer({ Cancel: this.cancel });
    this.#show("Waiting for its turn…");
    const [earlier, checked] = [turn, this.check()];
    const ended = Promise.race([cancelled, checked.then(() => earlier).then(() => this.#workUntilAdmitted(signal))]);
    turn = Promise.allSettled([earlier, ended]);
    try {
      await ended;
      this.#end(this.transcript ? "Done." : new Error("No speech was found in this file."));
    } catch (error) {
      if (signal.aborted && !this.transcript) this.#remove();
      else this.#end(signal.aborted ? "Cancelled." : error, true);
    }
  }

  async #workUntilAdmitted(signal) {
    while (!signal.aborted) {
      try {
        return await this.work(this, signal);
      } catch (error) {
        if (error.status !== 429 || signal.aborted) throw error;
        this.#show(`${error.message} Waiting…`);
        await sleep(BUSY_RETRY_SECONDS);
      }
    }
  }

  /** `share` is from 0 to 1, or NaN if unknown. Without one, the job waits for the user. */
  report(message, share) {
    if (!this.isActive) return;
    this.#show(message, share);
    if (share === undefined) return;
    const quiet = "Nothing has come from the server for a while. Still waiting; Cancel keeps what has been read.";
    this.#quietTimer = setTimeout(() => this.#show(new Error(quiet), share), 1000 * QUIET_SECONDS);
  }

  /** Opens it, unless that would take the user away from something. */
  present(transcript) {
    this.transcript = transcript;
    const { current } = library;
    const isInUse = !player.paused || isCorrecting() || current?.stop;
    if (!current || (current === this.displaces && !isInUse)) open(transcript);
  }

  #show(message, share) {
    clearTimeout(this.#quietTimer);
    say(this.#status, message);
    this.#progress.hidden = share === undefined;
    if (Number.isFinite(share)) this.#progress.value = share;
    else this.#progress.removeAttribute("value");
    if (message instanceof Error) this.row.scrollIntoView({ block: "nearest" });
  }

  #end(message, hasFailed = false) {
    const { transcript } = this;
    Object.assign(this, { isActive: false, isDone: !hasFailed });
    transcript?.update({ stop: null });
    if (transcript && !hasFailed && transcript === library.current) return this.#remove();
    this.#offer({
      Open: isKept(transcript) && transcript !== library.current && (() => (location.hash = transcript.id)),
      Retry: hasFailed && !message.isFinal && (() => this.#start()),
      Dismiss: () => this.#remove(),
    });
    this.#show(message);
  }

  #offer(actions) {
    const offered = Object.entries(actions).filter(([, onclick]) => onclick);
    const hadFocus = this.row.contains(document.activeElement);
    this.#buttons.replaceChildren(...offered.map(([label, onclick]) => element("button", { onclick }, label)));
    if (hadFocus) this.#buttons.firstChild.focus();
  }

  #remove() {
    clearTimeout(this.#quietTimer);
    if (this.row.contains(document.activeElement)) $("choose").focus();
    this.isActive = false;
    this.row.remove();
    jobs.delete(this);
  }

  static {
    library.addEventListener("open", () => {
      for (const job of jobs) if (job.isDone && job.transcript && job.transcript === library.current) job.#remove();
    });
  }
}

addEventListener("beforeunload", (event) => [...jobs].some((job) => job.isActive) && event.preventDefault());
