// The current sentence: drawing it, and editing it by mouse. `keys.js` calls the same functions.

import { button, byId, element, fill, toast } from "./dom.js";
import { EditBuffer } from "./buffer.js";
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

export let buffer = null;

/** Open a sentence for editing. disputed: the audit's finding, if it is opened from the audit. */
export function openCard(card, state, disputed = null) {
  buffer = new EditBuffer(card, state.hasSpans);
  dispute = disputed;
  const kept = JSON.parse(sessionStorage.getItem(card.key));
  if (kept?.version === card.version) buffer.setMarks(kept.marks);
  if (dispute) buffer.select(dispute.given[0], dispute.given[1] - 1);

  const isLong = (text) => text.length > MAX_CONTEXT;
  const { before, after } = card;
  fill(byId("before"), isLong(before) ? `… ${before.slice(-MAX_CONTEXT).replace(/^\S{0,30} /, "")}` : before);
  fill(byId("after"), isLong(after) ? `${after.slice(0, MAX_CONTEXT).replace(/ \S{0,30}$/, "")} …` : after);
  fill(byId("source"), card.source);
  fill(byId("status"), STATUSES[card.status]).hidden = card.status === "new";
  drawDispute();
  draw();
}

/** Discard the stored edits, which otherwise survive a reload. */
export function forgetEdits(card) {
  sessionStorage.removeItem(card.key);
}

export function setCanUndo(canUndo) {
  canUndoAnswer = canUndo;
  byId("undo").disabled = !canUndo && !buffer?.earlier.length;
  byId("undo-last").disabled = !canUndo;
}

export function focusSentence() {
  sentence.focus({ preventScroll: true });
}

const wordsOf = ([start, end]) => buffer.card.words.slice(start, end).join(" ");

function drawDispute() {
  const banner = byId("dispute");
  banner.hidden = !dispute;
  if (!dispute) return;
  const claim = element("span", "The other answers suggest ", element("bdi.phrase", wordsOf(dispute.proposed)));
  claim.append(" ", badge(dispute.proposed[2]));
  fill(banner, claim, button("button", takeProposal, "Take it ", element("kbd", "P")));
}

export function draw() {
  nodes = drawSentence(sentence, buffer.card, buffer.marks, buffer.hasSpans);
  const doubtful = buffer.doubtful;
  for (const word of doubtful) nodes[word].classList.add("doubtful");
  byId("legend").hidden = !doubtful.length;
  setCanUndo(canUndoAnswer);
  drawSelection();
}

function drawSelection() {
  const [start, end] = buffer.selection ?? [0, 0];
  nodes.forEach((node, i) => node.classList.toggle("selected", start <= i && i < end));
  nodes[buffer.head]?.scrollIntoView({ block: "nearest" });
  menu.hidden = true;
  byId("remove").disabled = !buffer.selectedMarks.length;
  fill(byId("spoken"), [wordsOf([start, end]), ...buffer.selectedMarks.map((mark) => mark[2])].join(", "));
  showWhy(buffer);
}

/** Apply `change` to the selection, and draw it. */
export function reselect(change) {
  change(buffer);
  drawSelection();
}

/** Convert an arrow key's direction (1 for right, -1 for left) to a step in reading order. */
export const reading = (step) => (sentence.dir === "rtl" ? -step : step);

function edited() {
  const { key, version } = buffer.card;
  sessionStorage.setItem(key, JSON.stringify({ version, marks: buffer.marks }));
  draw();
  focusSentence();
}

/** Label the selection, or clear it with null. After a tag, select the next word. */
export function applyLabel(label) {
  if (!buffer.selection) {
    toast("First select some words: click or drag, or use the arrow keys.");
    focusSentence();
    return;
  }
  buffer.label(label);
  if (!buffer.hasSpans && label !== null) buffer.move(1);
  edited();
}

export function takeProposal() {
  if (!dispute) return;
  const marks = buffer.marks;
  const n = buffer.earlier.length;
  for (const [[start, end], label] of [[dispute.given, null], [dispute.proposed, dispute.proposed[2]]]) {
    buffer.select(start, end - 1);
    buffer.label(label);
  }
  buffer.earlier.splice(n, Infinity, marks); // The two edits are undone as one.
  edited();
}

/** Undo the last edit, and return whether there was one. */
export function undoEdit() {
  const didUndo = buffer.undo();
  if (didUndo) edited();
  return didUndo;
}

function openMenu() {
  const removal = button("button.chip.plain", () => applyLabel(null), "Remove");
  fill(menu, labelButtons(applyLabel), buffer.selectedMarks.length > 0 && removal).hidden = false;
  const word = (nodes[buffer.head].closest(".tags .mark") ?? nodes[buffer.head]).getBoundingClientRect();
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
  const isExtension = event.shiftKey && buffer.selection;
  dragStart = isExtension && word !== null ? buffer.anchor : word;
  dragEnd = word;
  if (word === null) {
    buffer.select(null);
  } else if (isExtension) {
    buffer.select(dragStart, word);
  } else if (buffer.markAt(word)?.[0] === buffer.selection?.[0] && event.target.matches(".word")) {
    buffer.select(word); // A second click narrows a mark to one of its words.
  } else {
    buffer.selectAt(word);
  }
  drawSelection();
});

sentence.addEventListener("pointermove", (event) => {
  const word = dragStart === null ? null : wordUnder(event);
  if (word !== null && word !== dragEnd) {
    dragEnd = word;
    reselect(() => buffer.select(dragStart, word));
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
