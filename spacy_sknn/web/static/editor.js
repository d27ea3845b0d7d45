// The sentence that is up: drawing it, and editing it by mouse. `keys.js` calls the same functions.

import { button, byId, element, fill, toast } from "./dom.js";
import { Draft } from "./draft.js";
import { labelButtons } from "./labels.js";
import { showWhy } from "./why.js";
import { badge, drawSentence } from "./words.js";

const STATUSES = { accepted: "Labelled before", skipped: "Skipped before" };
const MAX_CONTEXT = 200; // characters on each side
const MENU_GAP = 10; // pixels

const sentence = byId("sentence");
const menu = byId("menu");
let nodes = [];
let dispute = null;
let dragStart = null; // The words where the mouse went down, and where it is now.
let dragEnd = null;
let canUndoAnswer = false;

export let draft = null;

/** disputed: what the audit holds against the sentence, if it is opened from there. */
export function openCard(card, state, disputed = null) {
  draft = new Draft(card, state.hasSpans);
  dispute = disputed;
  const kept = JSON.parse(sessionStorage.getItem(card.key));
  if (kept?.version === card.version) draft.setMarks(kept.marks);
  if (dispute) draft.select(dispute.given[0], dispute.given[1] - 1);

  const isLong = (text) => text.length > MAX_CONTEXT;
  const { before, after } = card;
  fill(byId("before"), isLong(before) ? `… ${before.slice(-MAX_CONTEXT).replace(/^\S{0,30} /, "")}` : before);
  fill(byId("after"), isLong(after) ? `${after.slice(0, MAX_CONTEXT).replace(/ \S{0,30}$/, "")} …` : after);
  fill(byId("source"), card.source);
  fill(byId("status"), STATUSES[card.status]).hidden = card.status === "new";
  drawDispute();
  draw();
}

/** Edits outlast a reload until this is called. */
export function forgetEdits(card) {
  sessionStorage.removeItem(card.key);
}

export function setCanUndo(canUndo) {
  canUndoAnswer = canUndo;
  byId("undo").disabled = !canUndo && !draft?.earlier.length;
  byId("undo-last").disabled = !canUndo;
}

export function focusSentence() {
  sentence.focus({ preventScroll: true });
}

const wordsOf = ([start, end]) => draft.card.words.slice(start, end).join(" ");

function drawDispute() {
  const banner = byId("dispute");
  banner.hidden = !dispute;
  if (!dispute) return;
  const claim = element("span", "The other answers suggest ", element("bdi.phrase", wordsOf(dispute.proposed)));
  claim.append(" ", badge(dispute.proposed[2]));
  fill(banner, claim, button("button", takeProposal, "Take it ", element("kbd", "P")));
}

export function draw() {
  nodes = drawSentence(sentence, draft.card, draft.marks, draft.hasSpans);
  const doubtful = draft.doubtful;
  for (const word of doubtful) nodes[word].classList.add("doubtful");
  byId("legend").hidden = !doubtful.length;
  setCanUndo(canUndoAnswer);
  drawSelection();
}

function drawSelection() {
  const [start, end] = draft.selection ?? [0, 0];
  nodes.forEach((node, i) => node.classList.toggle("selected", start <= i && i < end));
  nodes[draft.head]?.scrollIntoView({ block: "nearest" });
  menu.hidden = true;
  byId("remove").disabled = !draft.selectedMarks.length;
  fill(byId("spoken"), [wordsOf([start, end]), ...draft.selectedMarks.map((mark) => mark[2])].join(", "));
  showWhy(draft);
}

/** Changes the selection by `change`, and draws it. */
export function reselect(change) {
  change(draft);
  drawSelection();
}

/** One step in the direction of an arrow key: 1 for right, -1 for left. */
export const reading = (step) => (sentence.dir === "rtl" ? -step : step);

function edited() {
  const { key, version } = draft.card;
  sessionStorage.setItem(key, JSON.stringify({ version, marks: draft.marks }));
  draw();
  focusSentence();
}

/** A label of null removes. After a tag, the next word is selected. */
export function applyLabel(label) {
  if (!draft.selection) {
    toast("First select some words: click or drag, or use the arrow keys.");
    focusSentence();
    return;
  }
  draft.label(label);
  if (!draft.hasSpans && label !== null) draft.move(1);
  edited();
}

export function takeProposal() {
  if (!dispute) return;
  const marks = draft.marks;
  const n = draft.earlier.length;
  for (const [[start, end], label] of [[dispute.given, null], [dispute.proposed, dispute.proposed[2]]]) {
    draft.select(start, end - 1);
    draft.label(label);
  }
  draft.earlier.splice(n, Infinity, marks); // The two edits are undone as one.
  edited();
}

/** Whether there was an edit to undo. */
export function undoEdit() {
  const didUndo = draft.undo();
  if (didUndo) edited();
  return didUndo;
}

function openMenu() {
  const removal = button("button.chip.plain", () => applyLabel(null), "Remove");
  fill(menu, labelButtons(applyLabel), draft.selectedMarks.length > 0 && removal).hidden = false;
  const word = (nodes[draft.head].closest(".tags .mark") ?? nodes[draft.head]).getBoundingClientRect();
  const frame = menu.offsetParent.getBoundingClientRect();
  const left = word.left + word.width / 2 - frame.left - menu.offsetWidth / 2;
  menu.style.left = `${Math.max(MENU_GAP, Math.min(left, frame.width - menu.offsetWidth - MENU_GAP))}px`;
  menu.style.top = `${word.bottom - frame.top + MENU_GAP}px`;
}

function wordUnder(event) {
  const node = document.elementFromPoint(event.clientX, event.clientY)?.closest("#sentence [data-word]");
  return node ? Number(node.dataset.word) : null;
}

sentence.addEventListener("pointerdown", (event) => {
  const word = wordUnder(event);
  if (event.button !== 0) return;
  const isExtension = event.shiftKey && draft.selection;
  dragStart = isExtension && word !== null ? draft.anchor : word;
  dragEnd = word;
  if (word === null) {
    draft.select(null);
  } else if (isExtension) {
    draft.select(dragStart, word);
  } else if (draft.markAt(word)?.[0] === draft.selection?.[0] && event.target.matches(".word")) {
    draft.select(word); // A second click narrows a mark to one of its words.
  } else {
    draft.selectAt(word);
  }
  drawSelection();
});

sentence.addEventListener("pointermove", (event) => {
  const word = dragStart === null ? null : wordUnder(event);
  if (word !== null && word !== dragEnd) {
    dragEnd = word;
    reselect(() => draft.select(dragStart, word));
  }
});

document.addEventListener("pointerup", (event) => {
  if (dragStart !== null) {
    openMenu();
  } else if (!menu.contains(event.target)) {
    menu.hidden = true;
  }
  dragStart = null;
});
