// The cards that show each server at the current row. What has changed since the row before is marked.
// A section that is cut short says by how much, in a button that shows more.

const FEW = { list: 3, chips: 6, badges: 4, log: 3 }; // cells, or lines of a log
const LOG_ENTRIES = 4;
const MORE = 50;
const opened = new Map(); // how many more the reader has asked to see, by server and section

function drawCards(run, row, previous, choice) {
  run.seek(row);
  const since = run.rows.changes[previous] ?? run.made;
  const removed = Map.groupBy(run.removed(since), (change) => run.state.cells[run.state.changes[change][0]][0]);
  const view = { run, since, removed, key: choice.key, tall: choice.tall, redraw: () => drawCards(run, row, previous, choice) };
  const cards = [...run.servers, ...run.cards].filter((server) => !choice.store || server === choice.store).map((server) => card(view, server, run.lane(row)));

  const shelf = byId("stores");
  const focused = shelf.contains(document.activeElement) && document.activeElement.closest("[data-store]")?.dataset.store;
  const scrolled = new Map(Array.from(shelf.children, (each) => [each.dataset.store, each.scrollTop]));
  shelf.replaceChildren(...cards);
  for (const each of cards) {
    each.scrollTop = scrolled.get(each.dataset.store) ?? 0;
    if (each.dataset.store === focused) each.focus({ preventScroll: true });
  }
}

// Brings the acting server's card into view, and in each card what has changed. The page itself does not move.
function revealChanges() {
  const shelf = byId("stores");
  const reveal = (box, node, start, end, scroll, margin = 0) => {
    const [outer, inner] = [box.getBoundingClientRect(), node.getBoundingClientRect()];
    box[scroll] += Math.min(inner[start] - outer[start] - margin, Math.max(0, inner[end] - outer[end] + 4));
  };
  for (const each of shelf.children) {
    const fresh = each.querySelector("dl .fresh");
    if (fresh) reveal(each, fresh, "top", "bottom", "scrollTop", each.firstChild.offsetHeight);
  }
  const acting = shelf.querySelector(".acting") ?? shelf.querySelector(".store-card:has(.fresh)");
  if (acting) reveal(shelf, acting, "left", "right", "scrollLeft", rem());
}

function card(view, server, acting) {
  const title = html("h2", {}, server);
  const list = html("dl");
  const empty = [];
  view.run.state.sections.forEach(({ name, layout }, section) => {
    const id = `${section} ${server}`;
    const most = FEW[layout] * (view.tall ? 3 : 1) * (view.key && layout === "list" ? 8 : 1) + (opened.get(id) ?? 0);
    const { nodes, hidden } = SECTION_LAYOUTS[layout](view, view.run.panels(server, section), most);
    if (hidden) nodes.push(moreButton(view, id, hidden));
    if (layout === "badges") title.append(...nodes);
    else if (nodes.length) list.append(html("dt", {}, name.replace(/^./, (first) => first.toUpperCase())), html("dd", { class: layout }, nodes));
    else if (layout === "list" && view.run.servers.includes(server)) empty.push(name);
  });
  if (view.run.state.sections.length < 2 && !title.childElementCount) title.append(chip("good", "running"));
  const note = empty.length > 0 && html("p", { class: "none" }, `${view.key ? `Nothing for ${view.key} in` : "Empty"}: ${empty.join(", ")}`);
  const attributes = { class: classes("store-card", { acting: server === acting }), "data-store": server, tabindex: 0, "aria-label": server };
  return html("article", attributes, title, list.childElementCount > 0 && list, note);
}

function moreButton(view, id, hidden) {
  const onclick = () => {
    opened.set(id, (opened.get(id) ?? 0) + MORE);
    view.redraw();
  };
  return html("button", { class: "more", onclick }, `and ${hidden.toLocaleString("en")} more`);
}

const byPart = (a, b) => a.part.localeCompare(b.part, "en", { numeric: true });

// Where there are too many, warnings come first, and then the latest changed.
function chipNodes({ run, since }, panels, most) {
  const cells = Array.from(run.present(panels), (change) => run.describe(change));
  const shown = cells.sort((a, b) => (b.mark === "warn") - (a.mark === "warn") || b.change - a.change).slice(0, most).sort(byPart);
  const nodes = shown.map((cell) => chip(classes(cell.mark, { fresh: cell.change >= since }), cell.text));
  return { nodes, hidden: cells.length - shown.length };
}

function listNodes({ run, since, key, removed }, panels, most) {
  const present = run.present(panels, key);
  const gone = panels.flatMap((panel) => removed.get(panel) ?? []).filter((change) => !key || run.describe(change).key === key);
  const shown = [
    ...Array.from(present.slice(-most), (change) => run.describe(change)),
    ...gone.slice(-most).map((change) => ({ ...run.describe(change), gone: true })),
  ].sort((a, b) => (a.key === b.key ? b.order - a.order : a.key < b.key ? -1 : 1));
  const nodes = shown.map((cell) => html("div",
    { class: classes(`cell ${cell.mark}`, { fresh: cell.gone || cell.change >= since, gone: cell.gone }) },
    html(cell.gone ? "del" : "span", {}, html("code", {}, cell.key), cell.text)));
  return { nodes, hidden: present.length + gone.length - shown.length };
}

// The logs that changed last are the ones shown.
function logNodes({ run, since }, panels, most) {
  const logs = panels.map((panel) => run.present([panel])).filter((changes) => changes.length).sort((a, b) => b.at(-1) - a.at(-1));
  const orderOf = (change) => run.state.cells[run.state.changes[change][0]][2];
  const ends = logs.slice(0, most).map((changes) => {
    const last = changes.sort((a, b) => orderOf(a) - orderOf(b)).slice(-LOG_ENTRIES);
    const entries = Array.from(last, (change) => run.describe(change));
    return { part: entries[0].part, entries, cut: changes.length > entries.length };
  });
  const entry = (cell) => html("span", { class: classes(`entry ${cell.mark}`, { fresh: cell.change >= since }) }, html("b", {}, String(cell.order)), cell.text);
  const nodes = ends.sort(byPart).map(({ part, entries, cut }) => html("div", {}, html("span", { class: "none" }, part, cut && " …"), entries.map(entry)));
  return { nodes, hidden: logs.length - ends.length };
}

const SECTION_LAYOUTS = { badges: chipNodes, chips: chipNodes, list: listNodes, log: logNodes };
