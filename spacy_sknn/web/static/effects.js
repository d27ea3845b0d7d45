// What the last answer changed in other sentences.

import { get } from "./api.js";
import { button, byId, counted, element, fill, hint, number } from "./dom.js";
import { choose } from "./routes.js";
import { app } from "./state.js";
import { badge, quote } from "./words.js";

const N_SHOWN = 4; // until all are asked for

let latest = 0;
let expanded = null; // The address of the answer whose changes are all shown.

export function hideEffects() {
  latest++;
  byId("effects").hidden = true;
}

/** Show what has changed since before the answer with this address, by the model as it is now. */
export async function showEffects(address) {
  const turn = ++latest;
  const effects = address && (await get(`effects/${address}`));
  if (turn !== latest) return;
  byId("effects").hidden = !effects;
  if (effects) draw(address, effects);
}

function row(change) {
  const from = change.was === change.now ? element("span.hint", "new bounds") : [badge(change.was), hint("→")];
  const labels = element("span.change", from, badge(change.now));
  return button("button.row", () => !app.isBusy && choose(change), quote(change.quote), labels);
}

function draw(address, { checked, changes }) {
  const among = `of the ${counted(checked, "sentence")} looked at`;
  const summary = changes.length ? `New suggestions in ${number(changes.length)} ${among}.` : `No change in any ${among}.`;
  const shown = expanded === address ? changes : changes.slice(0, N_SHOWN);
  const expand = () => draw((expanded = address), { checked, changes });
  fill(
    byId("changes"),
    hint(checked ? summary : "There is no other sentence left to change."),
    shown.map(row),
    shown.length < changes.length && button("button.more.quiet", expand, `Show all ${number(changes.length)}`),
  );
}
