// The evidence for the selected name: what the terms and the answers say of it, and the nearest examples.

import { get } from "./api.js";
import { button, byId, element, fill, hint, number } from "./dom.js";
import { termTools } from "./manage.js";
import { choose, reload } from "./routes.js";
import { app } from "./state.js";
import { overlap } from "./units.js";
import { badge, quote } from "./words.js";

const panel = byId("why");
let wanted = null; // The question that the panel should answer: {id, address, start, end}.
let isAsking = false;

/** Choose the stretch to explain: the selected one, or else preferably a low-confidence suggestion. */
function subject({ selection, hasSpans, card: { doubtful, marks, words } }) {
  if (selection) return hasSpans ? selection : words.find((word) => overlap(word, selection));
  return marks.find((mark) => doubtful.some((word) => overlap(word, mark))) ?? marks[0] ?? doubtful[0];
}

export function showWhy(buffer) {
  const { address, version } = buffer.card;
  const [start, end] = subject(buffer) ?? [];
  const id = String([address, version, app.state.model, start, end]);
  if (id === wanted?.id) return;
  wanted = { id, address, start, end };
  panel.classList.add("waiting");
  if (!isAsking) ask();
}

/** Ask one question at a time, and skip those that the selection has moved on from. */
async function ask() {
  const question = wanted;
  const { address, start, end } = question;
  isAsking = true;
  const reply = start !== undefined && (await get(`why/${address}`, { start, end }).finally(() => (isAsking = false)));
  isAsking = false;
  if (question !== wanted) return ask();
  const instead = app.state.canTag
    ? "Nothing is suggested here. Select a word to see what the model knows of it."
    : "The model knows nothing yet. Label this sentence, and it starts to suggest from the next one.";
  fill(panel, reply && (app.state.canTag || reply.label) ? reasons(reply) : hint(instead));
  panel.classList.remove("waiting");
}

const labelOf = ({ label, isPart }) => [isPart && element("span.hint", "part of "), badge(label)];

/** Draw quotes. Each that comes from a labelled sentence opens it. */
function quotes(some, hasLabels = false) {
  const items = some.map((one) => {
    const parts = [quote(one.quote), hasLabels && labelOf(one), one.isByModel && element("span.pill", "labelled by a model")];
    return element("li", one.address ? button("button", () => !app.isBusy && choose(one), parts) : parts);
  });
  return element("ul.quotes", items);
}

function source({ title, counts, quotes: some }) {
  const cells = counts.map((count) => element("span.count", labelOf(count), ` × ${number(count.n)}`));
  return [element("div.known", element("h3", title), cells), quotes(some, counts.length > 1)];
}

function reasons({ phrase, label, isPart, confidence, decision, terms, sources, neighbours, rival }) {
  const sureness = confidence && element("span.sureness", `${confidence} sure`);
  const term = (one) => element("div.known", element("h3", "Term"), badge(one.label), termTools(one, reload));
  return [
    element("div.verdict", element("bdi.phrase", phrase), labelOf({ label, isPart }), sureness),
    decision && element("p", decision),
    terms.map(term),
    sources.map(source),
    !terms.length && !sources.length && hint("No answer or term has it so far."),
    neighbours.length > 0 && [element("h3", "Nearest examples"), quotes(neighbours)],
    rival?.neighbours.length > 0 && [element("h3", "Runner-up ", badge(rival.label)), quotes(rival.neighbours)],
  ];
}
