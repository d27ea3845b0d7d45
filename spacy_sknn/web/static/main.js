// Which view is shown, and the answers that lead from one sentence to the next.

import { get, post, Refusal } from "./api.js";
import { setUpTools } from "./dialogs.js";
import { byId, capitalised, counted, fill, hideToast, toast } from "./dom.js";
import * as editor from "./editor.js";
import { listenToKeys } from "./keys.js";
import { showLabels } from "./labels.js";
import { closeList, openList } from "./lists.js";
import { showProgress } from "./progress.js";
import { showEffects } from "./why.js";

const SECTIONS = ["starting", "finished", "editor", "list"];
const POLL_MS = 2000;
const SLOW_MS = 2000;
const CONFLICT = 409;

let state = null;
let detour = null; // {view, place}: where to go back to, from a sentence that the user chose.
let isBusy = false;

function setState(newState) {
  state = newState;
  document.title = `${state.name} · sknn annotate`;
  fill(byId("name"), state.name);
  fill(byId("problem"), capitalised(state.problem)).hidden = !state.problem;
  showLabels(state.labels, editor.applyLabel, labelPicked);
  showProgress(state);
  editor.setCanUndo(state.canUndo);
}

function labelPicked(label, newState = state) {
  setState(newState);
  if (editor.buffer.selection) editor.applyLabel(label);
}

function reveal(section, view) {
  for (const id of SECTIONS) byId(id).hidden = id !== section;
  byId("evidence").hidden = section !== "editor";
  byId("effects").hidden = section !== "editor" || !byId("changes").children.length;
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
}

/** Show a card from the server. from: the view that it was chosen in. dispute: see `openCard`. */
function showTurn({ card, state: newState }, from = null, dispute = null) {
  detour = from;
  closeList();
  setState(newState);
  reveal(card ? "editor" : "finished", from?.view ?? "work");
  if (!card) {
    const skipped = state.skipped ? " What you skipped is under Answers." : "";
    fill(byId("summary"), `You have labelled ${counted(state.accepted, "sentence")}.${skipped}`);
    document.activeElement.blur();
    return;
  }
  byId("back").hidden = !from;
  byId("skip").hidden = card.status !== "new";
  editor.openCard(card, state, dispute);
  editor.focusSentence();
}

async function show(view, place = null) {
  if (!state) return;
  if (view === "work") {
    showTurn(await get("next"));
    return;
  }
  reveal("list", view);
  await openList(view, state.hasSpans, (row, at) => open(row.key, { view, place: at }, row.dispute), place);
}

async function open(key, from, dispute = null) {
  showTurn(await get(`sentences/${key}`), from, dispute);
}

function back() {
  if (!byId("list").hidden) return show("work");
  if (detour) return show(detour.view, detour.place);
}

/** Run one answer at a time, so that a second key press cannot answer a sentence unseen. */
async function exclusively(action) {
  if (isBusy) return;
  isBusy = true;
  byId("editor").ariaBusy = "true";
  hideToast();
  const timer = setTimeout(() => (byId("slow").hidden = false), SLOW_MS);
  try {
    await action();
  } finally {
    clearTimeout(timer);
    byId("slow").hidden = true;
    isBusy = false;
    byId("editor").ariaBusy = "false";
  }
  await refreshEffects();
}

async function refreshEffects() {
  await showEffects((key) => open(key, { view: "work" }));
  byId("effects").hidden = byId("editor").hidden || !byId("changes").children.length;
}

async function answer(verb) {
  const { card, marks } = editor.buffer;
  let turn;
  try {
    turn = await post(verb, { key: card.key, version: card.version, marks });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === CONFLICT)) throw error;
    await showConflict(card.key, marks);
    return;
  }
  editor.forgetEdits(card);
  if (detour && detour.view !== "work") {
    setState(turn.state);
    await back();
  } else {
    showTurn(turn);
  }
}

/** After a conflict, show the other tab's answer. Undo brings back this tab's. */
async function showConflict(key, marks) {
  await open(key, detour ?? { view: "work" });
  editor.buffer.earlier.push(marks);
  editor.draw();
  toast("Another tab has answered this sentence, as shown. Undo brings your version back, and Esc moves on.");
}

async function undo() {
  if (!byId("editor").hidden && editor.undoEdit()) return;
  const turn = await post("undo");
  editor.forgetEdits(turn.card);
  showTurn(turn, turn.card.status === "new" ? null : { view: "work" });
  toast("The last answer is taken back.");
}

async function poll() {
  try {
    if (state && !isBusy && !document.hidden) setState(await get("state"));
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

const actions = {
  accept: () => exclusively(() => answer("accept")),
  skip: () => exclusively(() => answer("skip")),
  undo: () => exclusively(undo),
  back,
  show,
};

for (const name of ["accept", "skip", "undo", "back"]) byId(name).addEventListener("click", actions[name]);
byId("undo-last").addEventListener("click", actions.undo);
byId("remove").addEventListener("click", () => editor.applyLabel(null));
for (const node of document.querySelectorAll("[data-view]")) {
  node.addEventListener("click", () => show(node.dataset.view));
}
setUpTools(editor.focusSentence);
listenToKeys(actions);
reveal("starting", "work");
poll();
exclusively(async () => showTurn(await get("next")));
