// The cards that show each store at the current row. What has changed since the row before is marked.

const SECTIONS = {
  table: "Lock table", latches: "Latches", waiters: "Waiters", graph: "Wait-for graph",
  lock: "Lock CF", write: "Write CF", default: "Default CF",
};
const MOST_ENTRIES = 4;
const MOST_REGIONS = 4;

function drawStores(run, row, previous, choice) {
  run.seek(row);
  const since = run.rows.changes[previous] ?? run.made;
  const view = { run, since, key: choice.key, most: (choice.tall ? 8 : 3) * (choice.key ? 8 : 1), removed: run.removed(since) };
  const cards = run.stores.filter((store) => !choice.store || store === choice.store).map((store) => storeCard(view, store, run.lane(row)));
  const scrolled = Array.from(byId("stores").children, (card) => card.scrollTop);
  byId("stores").replaceChildren(...cards);
  cards.forEach((card, i) => scrolled[i] && (card.scrollTop = scrolled[i]));
}

function storeCard(view, store, acting) {
  const said = (section) => view.run.cells(store, section, "", MOST_REGIONS).cells;
  const trouble = said("machine").map((cell) => chip("warn", cell.text));
  const title = html("h3", {}, store, trouble,
    said("role").map((cell) => chip("good", cell.text)), said("detector").map((cell) => chip("", cell.text)));

  const list = html("dl");
  const idle = [];
  for (const [section, name] of Object.entries(SECTIONS)) {
    const lines = [...(section === "table" ? tableStatus(view, store) : []), ...cellLines(view, store, section)];
    if (lines.length) list.append(html("dt", {}, name), html("dd", {}, lines));
    else if (section !== "graph" || said("detector").length) idle.push(name.replace(/^./, (first) => first.toLowerCase()));
  }
  list.append(html("dt", {}, "Raft log"), html("dd", {}, raftLogs(view, store)));
  if (idle.length) list.append(html("dd", { class: "idle" }, `Empty: ${idle.join(", ")}`));
  return html("article", { class: classes("store-card", { acting: store === acting, down: trouble.length }), "data-store": store }, title, list);
}

// A follower's table is always NotLeader and empty, which is not worth a line.
function tableStatus({ run }, store) {
  const open = run.cells(store, "status").cells.filter((cell) => cell.text !== "NotLeader").sort((a, b) => a.region - b.region);
  const chips = open.slice(0, MOST_REGIONS).map((cell) => [chip(cell.text === "Normal" ? "good" : "warn", `r${cell.region} ${cell.text}`), " "]);
  return open.length ? [html("div", {}, chips.flat())] : [];
}

function cellLines({ run, since, key, most, removed }, store, section) {
  const { total, cells } = run.cells(store, section, key, most);
  const gone = removed.filter((cell) => cell.store === store && cell.section === section && (!key || cell.key === key));
  const shown = [...cells, ...gone.slice(0, most)].sort((a, b) => (a.key === b.key ? b.order - a.order : a.key < b.key ? -1 : 1));
  const lines = shown.map((cell) => html("div",
    { class: classes(`cell ${cell.mark}`, { fresh: cell.gone || cell.change >= since, gone: cell.gone }) },
    html("code", {}, cell.key), cell.text));
  if (total > cells.length) lines.push(html("div", { class: "none" }, `and ${total - cells.length} older${key ? "" : "; filter by key for more"}`));
  return lines;
}

function raftLogs({ run, since }, store) {
  const replicas = run.cells(store, "applied", "", MOST_REGIONS).cells.sort((a, b) => a.region - b.region);
  return replicas.map(({ region, text: applied }) => {
    const entries = run.cells(store, "log", "", MOST_ENTRIES, region).cells.map((cell) => {
      const unapplied = cell.order > Number(applied);
      return html("span",
        { class: classes(`entry ${cell.mark}`, { unapplied, fresh: cell.change >= since }), title: unapplied ? "not yet applied" : "applied" },
        html("b", {}, String(cell.order)), cell.text);
    });
    return html("div", { class: "log" }, html("span", { class: "none" }, `r${region}`), entries.length ? entries : `applied to ${applied}`);
  });
}
