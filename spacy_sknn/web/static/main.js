// Which view is shown, and the actions that lead from one sentence to the next.

import { hasUnsent, lastAccepted, redoAnswer, send, sendUnsent, undoAnswer } from "./answers.js";
import { get, Refusal } from "./api.js";
import { setUpTools } from "./dialogs.js";
import { byId, capitalised, counted, fill, toast } from "./dom.js";
import * as editor from "./editor.js";
import { hideEffects, showEffects } from "./effects.js";
import { listenToKeys } from "./keys.js";
import { labelSelection, showLabels } from "./labels.js";
import { closeList, openList } from "./lists.js";
import { listenToPointer } from "./pointer.js";
import { showProgress } from "./progress.js";
import { amend, go, goBack, listenToRoutes, route } from "./routes.js";
import { app, exclusively, inTurn, onState, setState } from "./state.js";
import { steps, update } from "./storage.js";
import { showWhy } from "./why.js";

const SECTIONS = ["starting", "finished", "editor", "list"];
const POLL_MS = 2000;
const LOOKING_MS = 350; // A sentence that is answered sooner, untouched, has not been seen.

const isEditing = () => !byId("editor").hidden;

// Showing

function reveal(section) {
  for (const id of SECTIONS) byId(id).hidden = id !== section;
  byId("evidence").hidden = section !== "editor";
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.dataset.view === route().view ? "page" : null;
  if (section !== "list") closeList();
  if (section !== "editor") hideEffects();
}

function showFinished() {
  const { accepted, skipped, canTag } = app.state;
  const rest = skipped ? " What you skipped is under Answers." : "";
  fill(byId("summary"), `You have labelled ${counted(accepted, "sentence")}.${rest}`);
  const ready = "Press Ctrl-C in the terminal, and the pipeline is ready to use.";
  fill(byId("outlook"), canTag ? ready : "The pipeline cannot tag until it has an answer to learn from.");
  byId("export-all").hidden = !accepted;
  reveal("finished");
  editor.drawUndo();
  document.activeElement.blur();
}

function showTurn({ card, state }) {
  setState(state);
  if (!card) return showFinished();
  reveal("editor");
  byId("back").hidden = !route().isChosen;
  editor.openCard(card, route());
  showEffects(lastAccepted());
}

/** Show the sentence that comes next, in place of any that the route names. */
function showNext(turn) {
  amend({ address: null, selection: null, dispute: null });
  showTurn(turn);
}

async function showRoute() {
  const { view, address, isChosen } = route();
  if (view !== "work" && !isChosen) {
    reveal("list");
    return openList();
  }
  const turn = address && (await get(`sentences/${address}`).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    toast(error.message);
  }));
  if (turn && (isChosen || turn.card.status === "new")) showTurn(turn);
  else showNext(await get("next"));
}

// Answering

async function answer(verb) {
  const { card, marks, isTouched } = editor.buffer;
  if (!isTouched && performance.now() - editor.shownAt < LOOKING_MS) return;
  const { address, version } = card;
  const confirmed = editor.dispute ? [editor.dispute.given] : [];
  update(steps, ({ undone }) => undone.splice(0));
  try {
    const turn = await send(verb, { address, version, marks: editor.buffer.answer, suggested: card.marks, confirmed });
    if (route().isChosen) await goBack();
    else showNext(turn);
  } catch (error) {
    if (!error.isConflict) throw error;
    await showConflict(address, marks);
  }
}

/** Show a sentence that is not the next one, so that Esc leads on. */
function showOutOfTurn(turn) {
  const chosen = { view: "work", isChosen: true, address: turn.card.address };
  if (route().isChosen) history.replaceState({ ...chosen, view: route().view }, "");
  else history.pushState(chosen, "", "#work");
  showTurn(turn);
}

/** After a conflict, show the other tab's answer. Undo brings back this tab's. */
async function showConflict(address, marks) {
  const { text } = editor.buffer.card;
  const turn = await get(`sentences/${address}`);
  showOutOfTurn(turn);
  if (turn.card.text !== text) return toast("Another tab has joined this sentence to its neighbour, as shown.");
  editor.buffer.marks = marks;
  editor.edit((buffer) => buffer.setMarks(turn.card.marks));
  toast("Another tab has answered this sentence, as shown. Undo brings your version back, and Esc moves on.");
}

async function undo() {
  if (isEditing() && editor.buffer.canUndo) return editor.edit((buffer) => buffer.undo());
  const turn = await undoAnswer();
  if (turn.card.status === "new" && !route().isChosen) showNext(turn);
  else showOutOfTurn(turn);
  toast("Your last answer is taken back.");
}

async function redo() {
  if (isEditing() && editor.buffer.canRedo) return editor.edit((buffer) => buffer.redo());
  const turn = await redoAnswer();
  if (route().isChosen) await goBack();
  else showNext(turn);
  toast("That answer is given again.");
}

const actions = {
  accept: () => exclusively(() => answer("accept")),
  skip: () => !byId("skip").hidden && exclusively(() => answer("skip")),
  undo: () => exclusively(undo),
  redo: () => exclusively(redo),
  back: () => (route().isChosen ? exclusively(goBack) : route().view !== "work" && go({ view: "work" })),
};

// Starting

/** Keep up with refits and other tabs, and send what was kept while the server could not be reached. */
async function poll() {
  try {
    if (app.isBusy || document.hidden) return;
    const { model } = app.state;
    const state = await get("state");
    if (app.isBusy || app.state.model !== model) return;
    setState(state);
    if (hasUnsent) {
      await inTurn(() => sendUnsent().then(showRoute));
    } else if (state.model !== model && isEditing()) {
      showWhy(editor.buffer);
      showEffects(lastAccepted());
    }
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

onState((state) => {
  document.title = `${state.name} · sknn annotate`;
  fill(byId("name"), state.name);
  fill(byId("problem"), capitalised(state.problem)).hidden = !state.problem;
  showLabels(state.labels);
  showProgress(state);
});

for (const [name, action] of Object.entries(actions)) {
  const isAnswer = name === "accept" || name === "skip";
  byId(name).addEventListener("click", (event) => !(isAnswer && event.detail > 1) && action());
}
byId("undo-last").addEventListener("click", actions.undo);
byId("remove").addEventListener("click", () => labelSelection(null));
byId("by-character").addEventListener("click", editor.switchUnit);
for (const side of ["before", "after"]) byId(`join-${side}`).addEventListener("click", () => editor.join(side));
for (const node of document.querySelectorAll("[data-view]")) {
  node.addEventListener("click", () => go({ view: node.dataset.view }));
}
setUpTools(editor.focusSentence);
listenToKeys(actions);
listenToPointer();
listenToRoutes(() => inTurn(showRoute));
inTurn(async () => {
  setState(await get("state"));
  setTimeout(poll, POLL_MS);
  await sendUnsent();
  await showRoute();
});
