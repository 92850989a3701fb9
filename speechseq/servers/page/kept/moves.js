// A move, { old, speaker, start, end }, gives one speaker's speech to another. Without times, it is a renaming.

/** It is the same object if that speaker has no part in it. */
function renamed(item, { old, speaker }) {
  if (![item, ...(item.words ?? [])].some((part) => part.speaker === old)) return item;
  const words = item.words && { words: item.words.map((word) => renamed(word, { old, speaker })) };
  return { ...item, ...words, ...(item.speaker === old && { speaker }) };
}

/** A move with times is of a line that is there already. */
export const movedSegments = (segments, move) => ("start" in move ? segments : segments.map((item) => renamed(item, move)));

export function movedTurns(turns, { old, speaker, start = 0, end = Infinity }) {
  const divide = (turn) => [
    { ...turn, end: Math.min(turn.end, start) },
    { start: Math.max(turn.start, start), end: Math.min(turn.end, end), speaker },
    { ...turn, start: Math.max(turn.start, end) },
  ].filter((part) => part.end > part.start);
  return turns.flatMap((turn) => (turn.speaker === old && turn.start < end && turn.end > start ? divide(turn) : turn)).sort((a, b) => a.start - b.start);
}

/** With a turn for each line that was put where its speaker has none. Without any turns, the lines serve as such. */
export function turnsOf({ turns, spoken }) {
  const isHeard = (line) => turns.some(({ speaker, start, end }) => start < line.end && end > line.start && speaker === line.speaker);
  const added = spoken.filter((line) => turns.length && line.speaker && !isHeard(line));
  return [...turns, ...added.map(({ start, end, speaker }) => ({ start, end, speaker }))].sort((a, b) => a.start - b.start);
}
