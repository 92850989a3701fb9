// Time for typed words that have too little. They take the silence beside them and, where there is none, their
// neighbours move up towards the nearest. No other word moves.
import { UNSPACED, fitted, rounded, withText } from "./retiming.js";

const USUAL_LETTERS_PER_SECOND = 14;
const MOST_LETTERS_PER_SECOND = 22;
const TOLERANCE_SECONDS = 0.3; // so that correcting a word moves nothing
const SHORTEST_WORD_SECONDS = 0.05;
const REACH_LINES = 10; // to each side
const MOST_MOVED_WORDS = 200;
const SYLLABLES = new RegExp(`[${UNSPACED}]`, "g");

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const lettersOf = ({ word }) => word.replace(SYLLABLES, "...").length + 1;
const secondsOf = ({ start, end }) => end - start;
const timesOf = ({ start, end }) => `${start} ${end}`;

export const leastSeconds = (words) =>
  Math.max(sum(words.map(lettersOf)) / MOST_LETTERS_PER_SECOND - TOLERANCE_SECONDS, words.length * SHORTEST_WORD_SECONDS);

/** The segments with another text in one of them. `duration` is the recording's. */
export function retyped(segments, line, text, duration = Infinity) {
  const old = segments[line];
  const changed = segments.with(line, withText(old, text));
  const sameChannel = [...segments.keys()].filter((index) => segments[index].channel === old.channel && changed[index].words.length);
  const near = sameChannel.filter((index) => Math.abs(index - line) <= REACH_LINES);
  const earliest = segments[sameChannel.findLast((index) => index < near[0])]?.end ?? 0;
  const latest = segments[sameChannel.find((index) => index > near.at(-1))]?.start ?? Math.max(duration, segments.at(-1).end);
  const words = near.flatMap((index) => changed[index].words);
  const letters = new Map(old.words.map((word) => [timesOf(word), lettersOf(word)]));
  // A mark or a capital does not make a word new.
  const added = new Set(changed[line].words.filter((word) => !(lettersOf(word) <= letters.get(timesOf(word)) + 1)));
  for (let to = 0, from = 0; from < words.length; from = Math.max(to, from + 1)) {
    for (to = from; added.has(words[to]); ) to++;
    if (to > from && words[to - 1].end - words[from].start < leastSeconds(words.slice(from, to))) {
      spread(words, { from, to, added, earliest, latest });
    }
  }
  for (const index of near) {
    const own = words.splice(0, changed[index].words.length);
    if (index === line) changed[line] = fitted({ ...changed[line], words: own }, old);
    else if (own.some((word, at) => word !== segments[index].words[at])) changed[index] = fitted({ ...segments[index], words: own }, segments[index]);
  }
  return changed;
}

/** Gives words `from` to `to` their time, in place. */
function spread(words, { from, to, added, earliest, latest }) {
  const need = (word, rate) => (added.has(word) ? lettersOf(word) / rate : Math.min(secondsOf(word), lettersOf(word) / rate));
  const needed = [0]; // by the words before each
  for (const word of words) needed.push(needed.at(-1) + need(word, MOST_LETTERS_PER_SECOND));
  const roomOf = (first, last) => ({ first, last, start: words[first - 1]?.end ?? earliest, end: words[last]?.start ?? latest });
  const ease = (room) => secondsOf(room) / (needed[room.last] - needed[room.first]);
  let room = roomOf(from, to);
  for (let moved = 1; moved <= MOST_MOVED_WORDS && ease(room) < 1; moved++) {
    for (let first = Math.max(from - moved, 0); first <= from && first + to - from + moved <= words.length; first++) {
      const wider = roomOf(first, first + to - from + moved);
      if (ease(wider) > ease(room)) room = wider;
    }
  }
  const moving = words.slice(room.first, room.last);
  const weights = moving.map((word) => need(word, USUAL_LETTERS_PER_SECOND));
  // A silence of about their length is where they were said.
  const length = Math.max(secondsOf(room) < 2 * sum(weights) ? secondsOf(room) : sum(weights), 0);
  const scale = length / sum(weights);
  let time = Math.max(Math.min(moving[0].start, room.end - length), room.start);
  moving.forEach((word, index) => {
    words[room.first + index] = { ...word, start: rounded(time), end: rounded((time += scale * weights[index])) };
  });
}
