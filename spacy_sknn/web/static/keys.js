// Keyboard shortcuts.

import { openExport } from "./dialogs.js";
import { byId } from "./dom.js";
import * as editor from "./editor.js";
import { labelSelection, openPicker } from "./labels.js";
import { go } from "./routes.js";
import { app } from "./state.js";

const REPEATABLE = /Arrow/; // Holding down any other key acts once.

/** Return the key's name. Digits, and letters on a non-Latin layout, go by their physical position. */
function nameOf({ code, key }) {
  if (/^Digit\d$/.test(code) && !"/?".includes(key)) return code.at(-1);
  if (/^Key[A-Z]$/.test(code) && /^[^\x00-\x7f]$/.test(key)) return code.at(-1).toLowerCase();
  return key.length === 1 ? key.toLowerCase() : key;
}

function editing({ shiftKey }, actions) {
  const remove = () => labelSelection(null);
  const keys = {
    ArrowDown: () => editor.reselect((buffer) => buffer.jump(1)),
    ArrowUp: () => editor.reselect((buffer) => buffer.jump(-1)),
    Backspace: remove,
    Delete: remove,
    0: remove,
    Enter: actions.accept,
    s: actions.skip,
    l: openPicker,
    " ": openPicker,
    p: editor.takeProposal,
    c: editor.switchUnit,
    j: () => editor.join(shiftKey ? "before" : "after"),
  };
  for (const [arrow, way] of [["ArrowRight", 1], ["ArrowLeft", -1]]) {
    const step = editor.reading(way);
    keys[arrow] = () => editor.reselect((buffer) => (shiftKey ? buffer.extend(step) : buffer.move(step)));
    if (shiftKey) keys[`chord ${arrow}`] = () => editor.reselect((buffer) => buffer.moveEdge(0, step));
  }
  if (editor.buffer.selection) keys.Escape = () => editor.reselect((buffer) => buffer.select(null));
  app.state.labels.slice(0, 9).forEach((label, i) => (keys[i + 1] = () => labelSelection(label)));
  return keys;
}

export function listenToKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing || byId("layout").inert || !app.state) return;
    if (document.querySelector("dialog[open]")) return;
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    const name = isChord ? `chord ${nameOf(event)}` : nameOf(event);
    const isTyping = event.target.matches("input") && name !== "Escape";
    const isPressingButton = event.target.matches("button") && ["Enter", " "].includes(name);
    if (isTyping || isPressingButton) return;
    const undoing = {
      u: actions.undo,
      r: actions.redo,
      "chord z": event.shiftKey ? actions.redo : actions.undo,
      "chord y": actions.redo,
    };
    const keys = {
      Escape: actions.back,
      "/": () => go({ view: "search" }),
      h: () => go({ view: "answers" }),
      a: () => go({ view: "audit" }),
      e: openExport,
      "?": () => byId("help").showModal(),
      ...(byId("list").hidden && undoing),
      ...(!byId("editor").hidden && editing(event, actions)),
    };
    if (!Object.hasOwn(keys, name)) return;
    event.preventDefault();
    // While a request is pending, a key would act on a sentence that is about to go, or is not yet seen.
    if (!app.isBusy && (!event.repeat || REPEATABLE.test(name))) keys[name]();
  });
}
