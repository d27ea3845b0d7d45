// The row of labels, and the dialog that finds a label by name or adds one.

import { post } from "./api.js";
import { button, byId, element, fill } from "./dom.js";
import * as editor from "./editor.js";
import { app, exclusively, setState } from "./state.js";
import { same } from "./units.js";
import { badge, coloured } from "./words.js";

const N_KEYS = 9; // The digits 1 to 9.
const MAX_BUTTONS = 24; // The dialog has the rest.

const dialog = byId("picker");
const input = byId("label-name");
let drawn = null;
let highlighted = 0;

export function labelSelection(label) {
  if (!app.isBusy) editor.applyLabel(label);
}

export function labelButtons() {
  const { labels } = app.state;
  const chips = labels.slice(0, MAX_BUTTONS).map((label, i) => {
    const key = i < N_KEYS && element("kbd", String(i + 1));
    return coloured(button("button.chip", () => labelSelection(label), key, element("bdi", label)), label);
  });
  const title = labels.length > N_KEYS ? "Find or add" : labels.length ? "New label" : "Add your first label";
  return [...chips, button("button.chip.add", () => openPicker(), element("kbd", "L"), title)];
}

export function showLabels(labels) {
  if (!same(labels, drawn)) fill(byId("labels"), labelButtons());
  drawn = labels;
}

export function openPicker() {
  input.value = "";
  highlighted = 0;
  drawChoices();
  dialog.showModal();
}

/** Label any selection, after adding the label if it is new. */
function pick(name) {
  dialog.close();
  exclusively(async () => {
    const { label, state } = app.state.labels.includes(name) ? { label: name } : await post("labels", { name });
    if (state) setState(state);
    if (editor.buffer.selection) editor.applyLabel(label);
  });
}

/** List the labels that start with the typed text, then that text as a new label, then other matches. */
function drawChoices() {
  const { labels } = app.state;
  const typed = input.value.trim();
  const lower = typed.toLowerCase();
  const rank = (label) => (label !== typed) + (label.toLowerCase() !== lower);
  const starts = (label) => label.toLowerCase().startsWith(lower);
  const found = labels.filter((label) => label.toLowerCase().includes(lower)).sort((a, b) => rank(a) - rank(b));
  const choice = (label) => button("button", () => pick(label), badge(label));
  const addition = button("button", () => pick(typed), element("span", "Add ", element("bdi.phrase", typed)));
  const { children } = fill(
    byId("label-choices"),
    found.filter(starts).map(choice),
    typed && !labels.includes(typed) && addition,
    found.filter((label) => !starts(label)).map(choice),
  );
  highlighted = Math.max(0, Math.min(highlighted, children.length - 1));
  children[highlighted]?.classList.add("highlighted");
  children[highlighted]?.scrollIntoView({ block: "nearest" });
}

input.addEventListener("input", () => {
  highlighted = 0;
  drawChoices();
});

input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || !(step || event.key === "Enter")) return;
  event.preventDefault();
  event.stopPropagation();
  if (step) {
    highlighted += step;
    drawChoices();
  } else {
    byId("label-choices").children[highlighted]?.click();
  }
});
