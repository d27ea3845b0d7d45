// The evidence for the model's label of the selected word, and what the last answer changed elsewhere.

import { get } from "./api.js";
import { button, byId, counted, element, fill, number } from "./dom.js";
import { badge, quote } from "./words.js";

const hint = (text) => element("p.hint", text);
let asked = { card: null, reply: null };
let latest = 0;

/** Choose the word to explain: the selected one, or else preferably a low-confidence suggestion. */
function subject(buffer) {
  const { doubtful, marks } = buffer.card;
  return buffer.selection?.[0] ?? doubtful.find((word) => buffer.markAt(word)) ?? marks[0]?.[0] ?? doubtful[0];
}

export async function showWhy(buffer) {
  const turn = ++latest;
  if (asked.card !== buffer.card) {
    asked = { card: buffer.card, reply: get(`why/${buffer.card.key}`) };
    byId("why").classList.add("waiting");
  }
  const { words } = await asked.reply;
  if (turn !== latest) return;
  const word = words[subject(buffer)];
  const instead = words.length
    ? "Nothing is suggested here. Select a word to see what the model knows of it."
    : "The model knows nothing yet. Label this sentence, and it starts to suggest from the next one.";
  fill(byId("why"), word ? reasons(word) : hint(instead)).classList.remove("waiting");
}

function reasons({ phrase, label, confidence, decision, counts, neighbours, rival }) {
  const sureness = confidence && element("span.sureness", `${confidence} sure`);
  const known = [...Map.groupBy(counts, ([source]) => source)].map(([source, some]) => {
    const cells = some.map(([, name, count]) => element("span.count", badge(name), ` × ${number(count)}`));
    return element("div.known", element("span.hint", source), cells);
  });
  const item = ([before, word, after, isByModel]) =>
    element("li", quote([before, word, after]), isByModel && element("span.pill", "labelled by a model"));
  const quotes = (some) => element("ul.quotes", some.map(item));
  return [
    element("div.verdict", element("bdi.phrase", phrase), badge(label), sureness),
    decision && element("p", decision),
    known.length ? known : hint("No example or term has it so far."),
    neighbours.length > 0 && [element("h3", "Nearest examples"), quotes(neighbours)],
    rival?.neighbours.length > 0 && [element("h3", "Runner-up ", badge(rival.label)), quotes(rival.neighbours)],
  ].flat();
}

/** Show what the last answer changed. open: is called with the key of a chosen sentence. */
export async function showEffects(open) {
  const effects = await get("effects");
  if (!effects) {
    fill(byId("changes"));
    return;
  }
  const { checked, changed, changes } = effects;
  const among = `of the ${counted(checked, "sentence")} looked at`;
  const rows = changes.map((change) => {
    const labels = element("span.change", badge(change.was), element("span.hint", "→"), badge(change.now));
    if (change.was === change.now) fill(labels, element("span.hint", "new bounds"), badge(change.now));
    return button("button.row", () => open(change.key), quote(change.quote), labels);
  });
  const summary = changed ? `New suggestions in ${number(changed)} ${among}.` : `No change in any ${among}.`;
  fill(byId("changes"), hint(checked ? summary : "There is no other sentence left to change."), rows);
}
