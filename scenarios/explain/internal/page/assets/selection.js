// Which rows of a run the reader has asked to see.

const STORY = 0;
const RAFT = 3;

function matchesTopic(topic, { key, txn }) {
  const { keys, range, txns } = topic;
  const inRange = range && key >= range.Start && (!range.End || key < range.End);
  if (key && !keys?.includes(key) && !inRange) return false;
  return !txn || (txns ?? []).some((name) => name === txn || name.startsWith(`${txn}#`));
}

// The violation always shows, and so does a fault unless it is on another store.
function select(run, choice) {
  const { level, topic, lane, from } = run.rows;
  const topical = run.topics.map((each) => matchesTopic(each, choice));
  const store = choice.store ? run.lanes.indexOf(choice.store) : 0;
  const rows = [];
  for (let row = 0; row < run.length; row++) {
    const kind = run.kind(row);
    const wanted = level[row] === RAFT ? choice.raft : level[row] <= choice.level || run.told.has(row) || row === run.parting;
    const there = !choice.store || lane[row] === store || from[row] === store;
    if (kind === "violation" || (wanted && there && (topical[topic[row]] || kind === "fault"))) rows.push(row);
  }
  return rows;
}

// What the filters can suggest. A browser's list is of no use beyond a few hundred.
function suggestions(run, field) {
  const all = new Set(run.topics.flatMap((topic) => topic[field] ?? []));
  const clients = field === "txns" ? [...all].map((name) => name.replace(/#\d+$/, "")) : [];
  return [...new Set([...clients, ...all])].slice(0, 300).sort();
}
