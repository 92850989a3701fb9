// A segment with another text. Words that stay keep their times, and new ones take those of what they replace.

const INSERTED_WORD_SECONDS = 0.4;
// Scripts without spaces between their words, as in languages.py.
export const UNSPACED = "\\u0e00-\\u109f\\u1780-\\u17ff\\u3001-\\u30ff\\u3400-\\u9fff\\uff00-\\uffef";

export const tidy = (text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim();
export const escapeRegExp = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const bare = (text) => text.toLowerCase().replace(/\p{P}/gu, "");
export const rounded = (seconds) => Math.round(1000 * seconds) / 1000;

/** The text as it is shown, and where in it each word lies. */
export function layOut({ text: written, words }) {
  let [text, read] = ["", 0];
  const places = words.map(({ word }) => {
    const found = written.indexOf(word, read);
    if (text && found !== read) text += " ";
    if (found >= 0) read = found + word.length;
    text += word;
    return { from: text.length - word.length, to: text.length };
  });
  return { text, places };
}

/** `probability` is that of the new words. */
export function withText(segment, typed, probability = 1) {
  const { alternatives, ...rest } = segment; // they were to the old text
  const [text, old] = [tidy(typed), segment.words ?? []];
  const texts = splitWords(text, old);
  const words = [];
  let [from, to] = [0, 0];
  for (const [kept, place] of [...commonWords(old.map(({ word }) => bare(word)), texts.map(bare)), [old.length, texts.length]]) {
    const added = timeWords(texts.slice(to, place), old.slice(from, kept), old[from - 1], old[kept], segment);
    words.push(...added.map((word) => ({ ...word, probability })));
    if (old[kept]) words.push(old[kept].word === texts[place] ? old[kept] : { ...old[kept], word: texts[place], probability });
    [from, to] = [kept + 1, place + 1];
  }
  return { ...rest, text, words };
}

/** Two segments, of which the second starts with word `index`. */
export function splitAt(segment, index) {
  const { alternatives, words, ...rest } = segment;
  const { text, places } = layOut(segment);
  const cut = places[index].from;
  return [
    { ...rest, end: words[index - 1].end, text: text.slice(0, cut).trim(), words: words.slice(0, index) },
    { ...rest, start: words[index].start, text: text.slice(cut), words: words.slice(index) },
  ];
}

/** With the first one's voice. */
export function joined(first, second) {
  const { alternatives, ...rest } = first;
  const text = tidy(`${layOut(first).text}\n${layOut(second).text}`.replace(new RegExp(`(?<=[${UNSPACED}])\n(?=[${UNSPACED}])`), ""));
  return { ...rest, start: (first.text ? first : second).start, end: second.end, text, words: [...first.words, ...second.words] };
}

export function stretched(segment, start, end) {
  const { words, text } = segment;
  const [from, to] = [words[0].start, words.at(-1).end];
  if (to <= from) return withText({ ...segment, start, end, words: [] }, text);
  const moved = (seconds) => rounded(start + ((seconds - from) * (end - start)) / (to - from));
  return { ...segment, start, end, words: words.map((word) => ({ ...word, start: moved(word.start), end: moved(word.end) })) };
}

/** Each end of it follows its word, if that has moved since `old`. */
export function fitted(segment, old) {
  const edge = (name, index) => (segment.words.at(index)[name] === old.words.at(index)?.[name] ? old : segment.words.at(index))[name];
  return { ...segment, start: edge("start", 0), end: edge("end", -1) };
}

function splitWords(text, old) {
  const unspaced = new RegExp(`[${UNSPACED}]`);
  const known = old.map(({ word }) => word).sort((first, second) => second.length - first.length);
  const boundaries = new RegExp(`(${known.map(escapeRegExp).join("|")})`);
  return text.split(" ").flatMap((part) => (known.length && unspaced.test(part) ? part.split(boundaries) : part)).filter(Boolean);
}

/** The pairs of indices of a longest common subsequence. */
function commonWords(old, typed) {
  const lengths = Array.from({ length: old.length + 1 }, () => new Uint16Array(typed.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = typed.length - 1; j >= 0; j--) {
      lengths[i][j] = old[i] === typed[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const pairs = [];
  for (let [i, j] = [0, 0]; i < old.length && j < typed.length; ) {
    const [dropping, adding] = [lengths[i + 1][j], lengths[i][j + 1]];
    // One word typed over another is taken as that, even if it repeats its neighbour.
    if (old[i] === typed[j]) pairs.push([i++, j++]);
    else if (lengths[i + 1][j + 1] === lengths[i][j] && old.length - i === typed.length - j) [i, j] = [i + 1, j + 1];
    else if (dropping >= adding) i++;
    else j++;
  }
  return pairs;
}

function timeWords(texts, replaced, before, after, segment) {
  if (texts.length === replaced.length) return replaced.map((word, index) => ({ ...word, word: texts[index] }));
  const [start, end] = replaced.length ? [replaced[0].start, replaced.at(-1).end] : gapFor(texts.length, before, after, segment);
  const like = replaced[0] ?? before ?? after ?? (segment.speaker ? { speaker: segment.speaker } : {});
  const perLetter = Math.max(end - start, 0) / texts.join("").length;
  let letters = 0;
  return texts.map((word) => ({
    ...like, word, start: rounded(start + perLetter * letters), end: rounded(start + perLetter * (letters += word.length)),
  }));
}

function gapFor(count, before, after, segment) {
  const [start, end, most] = [before?.end ?? segment.start, after?.start ?? segment.end, count * INSERTED_WORD_SECONDS];
  if (before) return [start, Math.min(end, start + most)];
  return after ? [Math.min(end, Math.max(start, end - most)), end] : [start, end];
}
