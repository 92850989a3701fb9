// The steps of a history share nearly all their segments, so each list is stored as runs of one pool of them.

const mapLists = (records, change) => records.map((record) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, Array.isArray(value) ? change(value) : value])));

/** `known` are the items that are stored anyway. */
export function pack(records, known) {
  const pool = [...known];
  const indices = new Map(pool.map((item, index) => [item, index]));
  const packed = mapLists(records, (items) => {
    const runs = []; // [from, to]
    for (const item of items) {
      if (!indices.has(item)) indices.set(item, pool.push(item) - 1);
      const index = indices.get(item);
      if (runs.at(-1)?.[1] === index) runs.at(-1)[1]++;
      else runs.push([index, index + 1]);
    }
    return runs;
  });
  return { records: packed, others: pool.slice(known.length) };
}

export function unpack({ records, others }, known) {
  const pool = [...known, ...others];
  return mapLists(records, (runs) => runs.flatMap(([from, to]) => pool.slice(from, to)));
}
