// What all parts of the page share: the server's last state, and whether a request holds the page.

import { byId, hideToast } from "./dom.js";

const SLOW_MS = 2000;

export const app = { state: null, isBusy: false };

const listeners = [];
let queue = Promise.resolve();
let nQueued = 0;

export function onState(listener) {
  listeners.push(listener);
}

export function setState(state) {
  app.state = state;
  for (const listener of listeners) listener(state);
}

function setBusy(change) {
  nQueued += change;
  app.isBusy = nQueued > 0;
  byId("editor").ariaBusy = String(app.isBusy);
}

/** Run an action after any others. Until all have ended, the keys and the mouse leave the sentence alone. */
export async function inTurn(action) {
  setBusy(1);
  const timer = setTimeout(() => (byId("slow").hidden = false), SLOW_MS);
  const done = queue.then(action);
  queue = done.catch(() => {});
  try {
    await done;
  } finally {
    clearTimeout(timer);
    byId("slow").hidden = true;
    setBusy(-1);
  }
}

/** Run the user's action, unless another is under way. By its end, this one might mean another sentence. */
export function exclusively(action) {
  if (app.isBusy) return;
  hideToast();
  return inTurn(action);
}
