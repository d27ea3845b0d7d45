// The current sentence: drawing it, and the edits that the keys and the mouse make.

import { get } from "./api.js";
import { EditBuffer } from "./buffer.js";
import { button, byId, element, fill, toast } from "./dom.js";
import { amend } from "./routes.js";
import { app, exclusively } from "./state.js";
import { drafts, steps, update } from "./storage.js";
import { isInside } from "./units.js";
import { showWhy } from "./why.js";
import { badge, direction, drawSentence } from "./words.js";

const STATUSES = {
  accepted: "Labelled before",
  skipped: "Skipped before",
  training: "From the training set",
  respaced: "Its spacing has changed since you labelled it",
};
const MAX_CONTEXT = 200; // characters on each side
const LONG = 700; // characters. A longer text is set in smaller type.

const sentence = byId("sentence");

export let buffer = null;
export let dispute = null; // The audit's finding, if the sentence was opened from the audit.
export let shownAt = 0;

/** Open a sentence for editing, with any edits that were made to it before. */
export function openCard(card, { dispute: disputed = null, selection = null } = {}) {
  buffer = new EditBuffer(card, app.state);
  dispute = disputed;
  shownAt = performance.now();
  const draft = drafts.get(card.address);
  if (draft?.version === card.version) {
    const renamed = (label) => (Object.hasOwn(app.state.renamed, label) ? app.state.renamed[label] : label);
    draft.marks = draft.marks.map((mark) => mark.with(2, renamed(mark[2]))).filter((mark) => mark[2] !== null);
    if (draft.isAnswer) buffer.marks = buffer.withDraft(draft);
    else buffer.setMarks(buffer.withDraft(draft));
  }
  if (dispute || selection) buffer.select(dispute?.given ?? selection);
  buffer.isTouched = false;
  drawCard();
  if (!buffer.selection) window.scrollTo(0, 0);
  focusSentence();
}

/** Keep an answer's marks as the sentence's edits, whatever is suggested for it from now on. */
export function keepAnswer(address, version, answer) {
  const marks = answer.filter((span) => !isInside(span, answer));
  drafts.set({ version, marks, stretches: [[0, Number.MAX_SAFE_INTEGER]], isAnswer: true }, address);
}

export function focusSentence() {
  sentence.focus({ preventScroll: true });
}

/** Convert an arrow key's direction (1 for right, -1 for left) to a step in reading order. */
export const reading = (step) => (sentence.dir === "rtl" ? -step : step);

// Drawing

function drawCard() {
  const { before, after, source, status, text } = buffer.card;
  const isLong = (text) => text.length > MAX_CONTEXT;
  const texts = {
    before: isLong(before.text) ? `… ${before.text.slice(-MAX_CONTEXT).replace(/^\S{0,30} /, "")}` : before.text,
    after: isLong(after.text) ? `${after.text.slice(0, MAX_CONTEXT).replace(/ \S{0,30}$/, "")} …` : after.text,
  };
  for (const side of ["before", "after"]) {
    fill(byId(side), texts[side]).dir = direction(texts[side]);
    byId(`join-${side}`).hidden = !buffer.card[side].joined || !buffer.hasSpans;
  }
  sentence.classList.toggle("long", text.length > LONG);
  sentence.lang = app.state.lang;
  fill(byId("source"), source);
  fill(byId("status"), STATUSES[status]).hidden = status === "new";
  byId("skip").hidden = !["new", "respaced"].includes(status);
  byId("by-character").hidden = !buffer.splitsTokens;
  byId("dispute").hidden = !dispute;
  if (dispute) {
    const claim = ["The other answers suggest ", element("bdi.phrase", buffer.textOf(dispute.proposed)), " "];
    const take = button("button", takeProposal, "Take it ", element("kbd", "P"));
    fill(byId("dispute"), element("span", claim, badge(dispute.proposed[2])), take);
  }
  draw();
}

/** Return a checkbox that keeps or rejects a span inside a mark. */
function innerSpan(span) {
  const box = Object.assign(element("input"), { type: "checkbox", checked: !buffer.unticked.has(span) });
  box.addEventListener("change", () => {
    buffer.unticked[box.checked ? "delete" : "add"](span);
    buffer.isTouched = true;
    focusSentence();
  });
  return element("label", box, element("bdi", buffer.textOf(span)), badge(span[2]));
}

export function draw() {
  const { card, marks, selection, doubtful, selectedMarks, byCharacter } = buffer;
  drawSentence(sentence, card, marks, buffer.hasSpans, { doubtful, selected: selection ? [selection] : [] });
  sentence.classList.toggle("by-character", byCharacter);
  const selected = sentence.querySelectorAll(".selected");
  for (const node of [selected[0], selected[selected.length - 1]]) node?.scrollIntoView({ block: "nearest" });
  byId("legend").hidden = !doubtful.length;
  const inner = buffer.inner.map(innerSpan);
  fill(byId("inner"), "Inside:", inner).hidden = !inner.length;
  byId("menu").hidden = true;
  byId("remove").disabled = !selectedMarks.length;
  byId("by-character").ariaPressed = String(byCharacter);
  fill(byId("spoken"), selection && [buffer.textOf(selection), ...selectedMarks.map((mark) => mark[2])].join(", "));
  drawUndo();
  showWhy(buffer);
}

export function drawUndo() {
  const { done, undone } = steps.get();
  byId("undo").disabled = !done.length && !buffer?.canUndo;
  byId("redo").hidden = !undone.length && !buffer?.canRedo;
  byId("undo-last").disabled = !done.length;
}

// Editing

/** Apply `change` to the selection, and draw it. */
export function reselect(change) {
  if (app.isBusy) return;
  change(buffer);
  draw();
}

/** Apply `change` to the marks or the card, keep the edits for a reload, and draw them. */
export function edit(change) {
  const earlier = buffer.card;
  change(buffer);
  const { card, draft } = buffer;
  if (draft.stretches.length) drafts.set({ version: card.version, ...draft }, card.address);
  else drafts.remove(card.address);
  if (card !== earlier) {
    dispute = null;
    amend({ address: card.address, dispute: null, selection: null });
  }
  drawCard();
  focusSentence();
}

/** Make a new edit. An answer that was undone can then no longer be redone as it was. */
function editAnew(change) {
  update(steps, ({ undone }) => undone.splice(0));
  edit(change);
}

/** Label the selection, or clear it with null. After a tag, select the next word. */
export function applyLabel(label) {
  if (!buffer.selection) {
    toast("First select some words: click or drag, or use the arrow keys.");
    focusSentence();
    return;
  }
  editAnew(() => {
    buffer.label([...buffer.selection, label]);
    if (!buffer.hasSpans && label !== null) buffer.move(1);
  });
}

export function takeProposal() {
  if (!dispute || app.isBusy) return;
  editAnew(() => {
    buffer.label(dispute.given.with(2, null), dispute.proposed);
    buffer.select(dispute.proposed);
  });
}

/** Join the sentence with the one "before" or "after" it. */
export function join(side) {
  return exclusively(async () => {
    if (byId(`join-${side}`).hidden) return toast(`There is no sentence to join ${side} this one.`);
    const { card } = await get(`sentences/${buffer.card[side].joined}`);
    editAnew(() => buffer.widen(card));
  });
}

export function switchUnit() {
  reselect(() => (buffer.byCharacter = buffer.splitsTokens && !buffer.byCharacter));
  focusSentence();
}
