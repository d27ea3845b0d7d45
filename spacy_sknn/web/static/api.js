// Requests to the server, and the notice that it cannot be reached.

import { byId, fill, toast } from "./dom.js";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

class Gone extends Error {}

const STOPPED = ["The server has stopped.", "Run the same command to resume, and open the address that it prints."];
const RESTARTED = ["This address is out of date.", "Open the new one that the command printed."];

function showGone(words) {
  byId("gone").hidden = !words;
  byId("layout").inert = Boolean(words);
  if (words) {
    fill(byId("gone-title"), words[0]);
    fill(byId("gone-remedy"), words[1]);
  }
}

export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  if (!response || response.status === 403) {
    showGone(response ? RESTARTED : STOPPED);
    throw new Gone();
  }
  showGone(null);
  if (!response.ok) {
    throw new Refusal(await response.text(), response.status);
  }
  return response;
}

export async function get(path, query = {}) {
  const response = await request(`${path}?${new URLSearchParams(query)}`);
  return response.json();
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(path, { method: "POST", headers, body: JSON.stringify(body) });
  return response.json();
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
