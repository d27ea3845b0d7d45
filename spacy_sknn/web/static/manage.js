// The rows of the Labels view, from which labels and terms are changed.

import { post } from "./api.js";
import { button, counted, element, toast } from "./dom.js";
import { exclusively, setState } from "./state.js";
import { badge } from "./words.js";

/** Ask the server for a change, and then call `onDone`. */
function change(path, body, message, onDone) {
  return exclusively(async () => {
    setState((await post(path, body)).state);
    toast(message);
    await onDone();
  });
}

export function termRemoval({ id, pattern }, onDone) {
  const remove = () => change("remove-term", { id }, `The term “${pattern}” is removed.`, onDone);
  return button("button.small", (event) => event.detail < 2 && remove(), "Remove");
}

export function termRow(term, onDone) {
  return element("div.row", element("bdi", term.pattern), badge(term.label), termRemoval(term, onDone));
}

export function labelRows(labels) {
  const rows = labels.map(({ name, marks, terms }) => {
    const uses = `${counted(marks, "mention")}, ${counted(terms, "term")}`;
    return element("div.row", element("span", badge(name)), element("span.hint", uses));
  });
  return [element("h2", "Labels"), rows, element("h2", "Terms")];
}
