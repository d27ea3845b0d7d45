// The row of labels, and the dialog that finds a label by name or adds one.

import { post } from "./api.js";
import { button, byId, element, fill } from "./dom.js";
import { badge, coloured, setLabels } from "./words.js";

const N_KEYS = 9; // The digits 1 to 9.
const MAX_BUTTONS = 24; // The dialog has the rest.

const dialog = byId("picker");
const input = byId("label-name");
let labels = null;
let onChoice = null;
let highlighted = 0;

export const labelForKey = (digit) => labels[digit - 1];

export function labelButtons(choose) {
  const chips = labels.slice(0, MAX_BUTTONS).map((label, i) => {
    const key = i < N_KEYS && element("kbd", String(i + 1));
    return coloured(button("button.chip", () => choose(label), key, element("bdi", label)), label);
  });
  const title = labels.length > N_KEYS ? "Find or add" : labels.length ? "New label" : "Add your first label";
  return [...chips, button("button.chip.add", () => openPicker(), element("kbd", "L"), title)];
}

/** Draw the labels. apply: labels the selection. picked: gets the label chosen in the dialog. */
export function showLabels(names, apply, picked) {
  onChoice = picked;
  if (JSON.stringify(names) === JSON.stringify(labels)) return;
  labels = names;
  setLabels(names);
  fill(byId("labels"), labelButtons(apply));
}

export function openPicker() {
  input.value = "";
  highlighted = 0;
  drawChoices();
  dialog.showModal();
}

async function add(name) {
  dialog.close();
  const { label, state } = await post("labels", { name });
  onChoice(label, state);
}

function choose(label) {
  dialog.close();
  onChoice(label);
}

/** List the matching labels: an exact match first, then those that start with the typed text. */
function drawChoices() {
  const typed = input.value.trim();
  const lower = typed.toLowerCase();
  const rank = (label) => (label !== typed) + (label.toLowerCase() !== lower) + !label.toLowerCase().startsWith(lower);
  const found = labels.filter((label) => label.toLowerCase().includes(lower)).sort((a, b) => rank(a) - rank(b));
  const choices = found.map((label) => button("button", () => choose(label), badge(label)));
  if (typed && !labels.includes(typed)) {
    choices.push(button("button", () => add(typed), element("span", "Add ", element("bdi.phrase", typed))));
  }
  highlighted = Math.max(0, Math.min(highlighted, choices.length - 1));
  fill(byId("label-choices"), choices);
  choices[highlighted]?.classList.add("highlighted");
  choices[highlighted]?.scrollIntoView({ block: "nearest" });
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
