import { addressOf } from "./address.js";
import { byId, element } from "./dom.js";

const paragraphs = (texts = []) => texts.map((text) => element("p", {}, text));

function storyOf(prose) {
  const rows = prose.rows.map((row) =>
    element("li", { className: row.role },
      element("span", { className: "clock" }, row.clock),
      element("span", { className: "mark" }, row.mark),
      element("span", {}, row.text)));
  return element("div", { className: "story" }, ...paragraphs(prose.opening), element("ol", {}, ...rows), ...paragraphs(prose.closing));
}

function changesOf(changes) {
  return element("div", { className: "changes" },
    element("p", {}, "What differs from the lesson:"),
    element("ul", {}, ...changes.map((text) => element("li", {}, text))));
}

// A finding is a link, so the Back button returns to the scenario that was searched.
function findingOf(finding) {
  return element("section", { className: "finding" },
    element("h2", {}, finding.title),
    element("pre", {}, finding.details.join("\n")),
    element("a", { href: addressOf({ scenario: finding.scenario }) }, "Open it in the editor"));
}

export function wordMistake({ line, message }) {
  return line ? `Line ${line}: ${message}` : message;
}

export function showProgress(text) {
  byId("progress").textContent = text;
}

export function showStatus(text, verdict = "") {
  byId("status").textContent = text;
  byId("status").className = verdict;
}

// A story comes with a button that calls stepThrough.
export function showReply(reply, stepThrough) {
  if (reply.mistake) showStatus(wordMistake(reply.mistake), "fail");
  else showStatus(reply.headline, reply.verdict);
  const parts = paragraphs(reply.details);
  if (reply.changes) parts.unshift(changesOf(reply.changes));
  if (reply.story) {
    const button = element("button", { id: "step-through", onclick: stepThrough }, "Step through this run, in a new tab");
    parts.push(element("p", {}, button), storyOf(reply.story));
  }
  if (reply.digest) parts.push(element("p", { className: "quiet" }, `Digest ${reply.digest}`));
  byId("result").replaceChildren(...parts, ...(reply.findings ?? []).map(findingOf));
}
