// What the browser keeps: edits, unsent answers, and the answers of this tab. It never holds any text.
// All of it is filed under the project, since another may be served on the same port.

import { app } from "./state.js";

function slot(storage, name, empty) {
  const key = (id = "") => `${app.state.project} ${name} ${id}`;
  return {
    get: (id) => JSON.parse(storage.getItem(key(id))) ?? structuredClone(empty),
    set: (value, id) => storage.setItem(key(id), JSON.stringify(value)),
    remove: (id) => storage.removeItem(key(id)),
  };
}

/** By address: {version, stretches, marks}. These marks replace whatever is suggested in the stretches. */
export const drafts = slot(localStorage, "draft", null);

/** By address, the answers that the server has not acknowledged: {verb, body}. */
export const outbox = slot(localStorage, "outbox", {});

/** This tab's answers, {verb, body, number}, as the stacks for Undo and Redo. */
export const steps = slot(sessionStorage, "steps", { done: [], undone: [] });

/** Change what a slot holds. */
export function update(slot, change) {
  const value = slot.get();
  change(value);
  slot.set(value);
}
