// Requests to the server, and the notice that it cannot be reached.

import { byId, fill, toast } from "./dom.js";
import { app } from "./state.js";
import { outbox } from "./storage.js";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.isConflict = status === 409;
  }
}

class Gone extends Error {}

const STOPPED = ["The server has stopped.", "Run the same command to resume, and open the address that it prints."];
const RESTARTED = ["This address is out of date.", "Open the new one that the command printed."];
const SAVED = "Every answer that you accepted is saved.";
const UNSENT = `Your last answer may not have arrived. This browser keeps it, and sends it when the page is next opened on port ${location.port}.`;

function showGone(words) {
  byId("gone").hidden = !words;
  byId("layout").inert = Boolean(words);
  if (!words) return;
  fill(byId("gone-title"), words[0]);
  fill(byId("gone-answers"), app.state && Object.keys(outbox.get()).length ? UNSENT : SAVED);
  fill(byId("gone-remedy"), words[1]);
}

function gone(words) {
  showGone(words);
  throw new Gone();
}

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => gone(STOPPED));
  if (response.status === 403) gone(RESTARTED);
  showGone(null);
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

const read = (response) => response.json().catch(() => gone(STOPPED));

export async function get(path, query = {}) {
  return read(await request(`${path}?${new URLSearchParams(query)}`));
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return read(await request(path, { method: "POST", headers, body: JSON.stringify(body) }));
}

// A failed request ends whatever action made it, and is reported here.
window.addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) {
    toast(event.reason.message);
  }
  if (event.reason instanceof Refusal || event.reason instanceof Gone) {
    event.preventDefault();
  }
});
