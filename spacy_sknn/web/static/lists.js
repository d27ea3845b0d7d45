// The three lists of sentences: search results, earlier answers, and the audit's suspects.

import { get, post } from "./api.js";
import { button, byId, capitalised, counted, element, fill, moveFocus } from "./dom.js";
import { badge, drawSentence } from "./words.js";

const PLACEHOLDERS = { search: "Search the texts for a word or a name", answers: "Filter by a word or a label" };
const STATUSES = { accepted: "Labelled", skipped: "Skipped" };
const TYPING_MS = 150;
const AUDIT_POLL_MS = 500;

const input = byId("query");
const rows = byId("rows");
const queries = { search: "", answers: "" };
let list = null; // {view, hasSpans, open}, while one is shown.
let latest = 0;
let timer;

/** Show a list. open: is called with the chosen row. place: the row to focus on coming back. */
export async function openList(view, hasSpans, open, place = null) {
  list = { view, hasSpans, open };
  input.hidden = view === "audit";
  input.value = queries[view] ?? "";
  input.placeholder = input.ariaLabel = PLACEHOLDERS[view] ?? "";
  byId("audit-about").hidden = byId("run-audit").hidden = view !== "audit";
  byId("more").hidden = true;
  fill(rows);
  fill(byId("list-note"));
  (view === "audit" ? byId("run-audit") : input).focus();
  input.select();
  await load();
  while (list?.view === view && place >= rows.children.length && !byId("more").hidden) {
    await load(rows.children.length);
  }
  if (place !== null) rows.children[Math.min(place, rows.children.length - 1)]?.focus();
}

export function closeList() {
  list = null;
  latest++;
  clearTimeout(timer);
}

async function load(offset = 0) {
  const turn = ++latest;
  const { view } = list;
  const query = input.value.trim();
  const reply = await get(view, { q: query, offset });
  if (turn !== latest) return;
  if (!offset) fill(rows);
  rows.append(...reply.rows.map((row, i) => drawRow(row, offset + i, query)));
  byId("more").hidden = !reply.more;
  fill(byId("list-note"), view === "audit" ? auditNote(reply) : note(view, query));
  if (reply.status === "running") timer = setTimeout(load, AUDIT_POLL_MS);
}

function note(view, query) {
  if (rows.children.length) return "";
  if (query) return "No sentence has that.";
  return view === "search" ? "Find the sentences that you know matter, and label them now." : "No answers yet.";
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

function drawRow(row, place, query) {
  const text = element("span.sentence.small");
  const nodes = drawSentence(text, row, row.marks, list.hasSpans || !row.marks.length);
  const wanted = query.toLowerCase().split(/\s+/).filter(Boolean);
  const [start, end] = row.dispute?.given ?? [0, 0];
  row.words.forEach((word, i) => {
    const isHit = (start <= i && i < end) || wanted.some((part) => word.toLowerCase().startsWith(part));
    nodes[i].classList.toggle("hit", isHit);
  });
  const isWorthSaying = row.status === "skipped" || (list.view === "search" && row.status === "accepted");
  let aside = isWorthSaying && element("span.pill", STATUSES[row.status]);
  if (row.dispute) {
    const [from, to, label] = row.dispute.proposed;
    aside = element("span.change", element("bdi.phrase", row.words.slice(from, to).join(" ")), badge(label), "?");
  }
  return button("button.row", () => list.open(row, place), text, aside);
}

input.addEventListener("input", () => {
  queries[list.view] = input.value;
  clearTimeout(timer);
  timer = setTimeout(load, TYPING_MS);
});

byId("more").addEventListener("click", () => load(rows.children.length));

byId("run-audit").addEventListener("click", async () => {
  await post("audit");
  clearTimeout(timer);
  if (list?.view === "audit") await load();
});

byId("list").addEventListener("keydown", (event) => {
  const isSubmit = event.key === "Enter" && event.target === input && !event.isComposing;
  const step = isSubmit ? 1 : { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  if (!moveFocus(rows, step) && step < 0) input.focus();
});
