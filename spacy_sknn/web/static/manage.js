// The rows of the Labels view, from which labels and terms are changed.

import { post } from "./api.js";
import { ask } from "./dialogs.js";
import { button, counted, element, hint, toast } from "./dom.js";
import { app, exclusively, setState } from "./state.js";
import { steps } from "./storage.js";
import { badge } from "./words.js";

/** Ask the server for a change, and then call `onDone`. */
function change(path, body, message, onDone) {
  return exclusively(async () => {
    setState((await post(path, body)).state);
    toast(message);
    await onDone();
  });
}

const field = (name, value) => Object.assign(element("input"), { ariaLabel: name, value, required: true, dir: "auto" });

async function editTerm({ id, pattern, label }, onDone) {
  const spelling = field("Term", pattern);
  const choice = element("select", app.state.labels.map((name) => new Option(name, name, false, name === label)));
  choice.ariaLabel = "Label";
  if (!(await ask("Change the term", "Save", spelling, choice))) return;
  await change("change-term", { id, pattern: spelling.value, label: choice.value }, "The term is changed.", onDone);
}

async function removeTerm({ id, pattern }, onDone) {
  if (!(await ask(`Remove the term “${pattern}”?`, "Remove", hint("Your answers stay as they are.")))) return;
  await change("remove-term", { id }, "The term is removed.", onDone);
}

export function termTools(term, onDone) {
  const edit = button("button.small", () => editTerm(term, onDone), "Change");
  return element("span.change", edit, button("button.small", () => removeTerm(term, onDone), "Remove"));
}

export function termRow(term, onDone) {
  return element("div.row", element("bdi", term.pattern), badge(term.label), termTools(term, onDone));
}

function replaceLabel(old, name, message, onDone) {
  return change("replace-label", { old, new: name }, message, () => {
    steps.remove();
    return onDone();
  });
}

async function renameLabel(old, onDone) {
  const name = field("Label", old);
  const note = hint("It changes in all answers and terms. Giving it another label's name merges the two.");
  if (await ask(`Rename ${old}`, "Rename", name, note)) await replaceLabel(old, name.value, "The label is renamed.", onDone);
}

async function removeLabel(old, uses, onDone) {
  const note = hint(`It is taken off all sentences, and its terms are removed: ${uses}. This cannot be undone.`);
  if (await ask(`Remove the label ${old}?`, "Remove", note)) await replaceLabel(old, null, "The label is removed.", onDone);
}

export function labelRows(labels, onDone) {
  const rows = labels.map(({ name, marks, terms }) => {
    const uses = `${counted(marks, "mention")}, ${counted(terms, "term")}`;
    const tools = [
      button("button.small", () => renameLabel(name, onDone), "Rename"),
      button("button.small", () => removeLabel(name, uses, onDone), "Remove"),
    ];
    return element("div.row", element("span", badge(name)), element("span.hint", uses), element("span.change", tools));
  });
  return [element("h2", "Labels"), rows, element("h2", "Terms")];
}
