import { addressOf, readAddress } from "./address.js";
import { byId, element } from "./dom.js";
import { newEditor } from "./editor.js";
import { fillFields, readFields } from "./fields.js";
import { showProgress, showReply, showStatus, wordMistake } from "./result.js";
import { ask, stop } from "./simulator.js";

// A browser limits how often a page may change its address.
const SAVE_DELAY = 400; // milliseconds

// A browser compiles each function of the simulator when it is first called. This run spares the user's first that wait.
const WARM_UP = "load k=0\nT begin\nT lock k\ncrash s1\nT put k 1\nT commit";

const place = readAddress();
let lessonFile = "";
let challenge = null;
let editor = null;
let busy = false;
let pendingSave = 0;
let pageAddress = "";

const lessonAddress = (extension) => `../${encodeURIComponent(place.lesson)}.${extension}`;
const requestFor = (action, scenario) => ({ action, scenario, ...readFields(), lesson: lessonFile, act: place.act });

function save() {
  clearTimeout(pendingSave);
  const scenario = editor.getValue();
  history.replaceState(null, "", addressOf({ lesson: place.lesson, act: place.act, ...readFields(), scenario }));
  if (challenge) progress.write(place.lesson, { ...progress.read(place.lesson), draft: scenario });
}

function noteEdit() {
  clearTimeout(pendingSave);
  pendingSave = setTimeout(save, SAVE_DELAY);
  byId("stale").hidden = !busy && !byId("result").hasChildNodes();
}

async function findMistake(scenario) {
  const { mistake } = await ask(requestFor("check", scenario));
  byId("mistake").textContent = mistake ? wordMistake(mistake) : "";
  return mistake;
}

// The buttons are not really disabled, since that would take the focus from the one that was pressed.
function setBusy(value) {
  busy = value;
  for (const button of document.querySelectorAll("#actions button")) button.ariaDisabled = String(busy !== (button.id === "stop"));
}

async function perform(action) {
  if (busy) return;
  save();
  setBusy(true);
  byId("stale").hidden = true;
  showReply({ headline: "Working…" });
  const request = requestFor(action, editor.getValue());
  const reply = await ask(request, showProgress);
  showProgress("");
  showReply(reply, () => stepThrough(request));
  setBusy(false);
  byId("status").scrollIntoView({ block: "nearest" });
  if (action === "judge" && reply.verdict === "pass") {
    progress.write(place.lesson, { ...progress.read(place.lesson), done: true, summary: "solved" });
  }
}

async function stepThrough(request) {
  if (busy) return;
  // A browser opens a tab only in answer to a press, so that cannot wait for the page.
  const tab = window.open();
  if (!tab) {
    showProgress("The browser did not let a new tab open.");
    return;
  }
  tab.document.title = "Working…";
  setBusy(true);
  const reply = await ask({ ...request, action: "step-through" });
  setBusy(false);
  if (!reply.page) {
    tab.close();
    showReply(reply);
    return;
  }
  URL.revokeObjectURL(pageAddress);
  pageAddress = URL.createObjectURL(new Blob([reply.page], { type: "text/html" }));
  tab.location = pageAddress;
}

// A link still opens on a site that lacks its lesson.
async function open() {
  let warning = "";
  if (place.lesson) {
    const response = await fetch(lessonAddress("sim"));
    lessonFile = response.ok ? await response.text() : "";
    const reply = await ask({ action: "open", lesson: lessonFile, act: place.act });
    if (lessonFile && reply.opening) return reply.opening;
    warning = reply.mistake?.message ?? `This site has no lesson ${place.lesson}.`;
    lessonFile = "";
    place.lesson = "";
  }
  const reply = await ask({ action: "open" });
  if (reply.mistake) throw new Error(reply.mistake.message);
  return { ...reply.opening, warning };
}

function showLesson(title) {
  document.title = title;
  byId("title").textContent = title;
  Object.assign(byId("lesson"), { href: `${lessonAddress("html")}#act-${place.act}`, hidden: false });
  if (!challenge) return;
  byId("task").textContent = `${challenge.task} The goal is ${challenge.goal}.`;
  byId("judge").hidden = false;
}

function listen() {
  editor.on("change", noteEdit);
  byId("fields").addEventListener("input", noteEdit);
  byId("fields").addEventListener("change", () => editor.performLint());
  for (const button of document.querySelectorAll("#actions button[value]")) button.onclick = () => perform(button.value);
  byId("stop").onclick = () => busy && stop();
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) perform("explain");
  });
  addEventListener("hashchange", () => location.reload());
}

async function start() {
  const opening = await open();
  challenge = opening.challenge;
  const words = opening.vocabulary;
  fillFields(place, words);
  byId("notation").append(...words.notation.map(({ name, summary }) => element("li", {}, element("code", {}, name), " ", summary)));
  if (opening.title) showLesson(opening.title);
  const draft = challenge ? progress.read(place.lesson).draft : null;
  editor = newEditor(byId("editor"), place.scenario ?? draft ?? opening.scenario, words, findMistake);
  listen();
  setBusy(false);
  await ask({ action: "explain", scenario: WARM_UP });
  if (!busy) showStatus(opening.warning || "Ready.");
  document.body.dataset.ready = "true";
}

start().catch((error) => showStatus(`The playground could not start: ${error.message}`, "fail"));
