// The lists: search results, earlier answers, the audit's suspects, and the labels with the terms.

import { get, post } from "./api.js";
import { button, byId, capitalised, counted, element, fill, moveFocus } from "./dom.js";
import { labelRows, termRow } from "./manage.js";
import { amend, choose, route } from "./routes.js";
import { app } from "./state.js";
import { badge, drawSentence } from "./words.js";

const PLACEHOLDERS = {
  search: "Search the texts for a word or a name",
  answers: "Filter by a word or a label",
  labels: "Search the terms",
};
const EMPTY = {
  search: "Find the sentences that you know matter, and label them now.",
  answers: "No answers yet.",
};
const STATUSES = { accepted: "Labelled", skipped: "Skipped", training: "In the training set", respaced: "Changed" };
const TYPING_MS = 150;
const AUDIT_POLL_MS = 500;

const input = byId("query");
const rows = byId("rows");
const lastQueries = {};
let latest = 0;
let timer;

/** Show the route's list, with its query, and the focus on the row that was last chosen in it. */
export async function openList() {
  const { view, query = lastQueries[view] ?? "", place = null } = route();
  amend({ query });
  input.hidden = view === "audit";
  input.value = query;
  input.placeholder = input.ariaLabel = PLACEHOLDERS[view] ?? "";
  byId("audit-about").hidden = byId("run-audit").hidden = view !== "audit";
  byId("more").hidden = true;
  for (const id of ["rows", "label-rows", "list-note"]) fill(byId(id));
  (view === "audit" ? byId("run-audit") : input).focus();
  input.select();
  await load();
  while (route().view === view && place >= rows.children.length && !byId("more").hidden) {
    if (!(await load(rows.children.length))) break;
  }
  if (place !== null) rows.children[Math.min(place, rows.children.length - 1)]?.focus();
}

export function closeList() {
  latest++;
  clearTimeout(timer);
}

/** Load a page of rows. Return false if another request has overtaken it. */
async function load(offset = 0) {
  closeList();
  const turn = latest;
  const { view } = route();
  const query = input.value.trim();
  const reply = await get(view, { q: query, offset });
  if (turn !== latest) return false;
  if (!offset) fill(rows);
  const draw = view === "labels" ? (term) => termRow(term, () => load()) : sentenceRow;
  rows.append(...reply.rows.map((row, i) => draw(row, offset + i)));
  if (view === "labels") fill(byId("label-rows"), labelRows(reply.labels, () => load()));
  byId("more").hidden = !reply.more;
  fill(byId("list-note"), view === "audit" ? auditNote(reply) : note(view, query));
  if (reply.status === "running") timer = setTimeout(load, AUDIT_POLL_MS);
  return true;
}

function note(view, query) {
  if (rows.children.length) return "";
  if (view === "labels") return query ? "No term has that." : "There are no terms.";
  return query ? "No sentence has that." : EMPTY[view];
}

function auditNote({ status, problem, total }) {
  const notes = {
    idle: "Run it to list the labels that look wrong.",
    running: "Auditing. You can go on annotating meanwhile.",
    failed: capitalised(problem),
    done: total ? `${counted(total, "label")} to look at, likeliest mistake first.` : "No label is left in dispute.",
  };
  return notes[status];
}

function sentenceRow(row, place) {
  const { address, dispute, marks, status } = row;
  const text = element("span.sentence.small");
  drawSentence(text, row, marks, app.state.hasSpans || !marks.length, { hit: row.hits ?? [dispute.given] });
  const isWorthSaying = status !== "new" && (status !== "accepted" || route().view === "search");
  let aside = isWorthSaying && element("span.pill", STATUSES[status]);
  if (dispute) {
    const [start, end, label] = dispute.proposed;
    aside = element("span.change", element("bdi.phrase", [...row.text].slice(start, end).join("")), badge(label), "?");
  }
  const open = () => {
    if (app.isBusy) return;
    amend({ place });
    choose({ address, dispute });
  };
  return button("button.row", open, text, aside);
}

input.addEventListener("input", () => {
  lastQueries[route().view] = input.value;
  amend({ query: input.value, place: null });
  clearTimeout(timer);
  timer = setTimeout(load, TYPING_MS);
});

byId("more").addEventListener("click", () => load(rows.children.length));

byId("run-audit").addEventListener("click", async () => {
  await post("audit");
  if (route().view === "audit" && !route().isChosen) await load();
});

byId("list").addEventListener("keydown", (event) => {
  if (route().view === "labels") return;
  const isSubmit = event.key === "Enter" && event.target === input && !event.isComposing;
  const step = isSubmit ? 1 : { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  if (!moveFocus(rows, step) && step < 0) input.focus();
});
