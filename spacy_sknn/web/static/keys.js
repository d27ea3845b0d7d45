// Keyboard shortcuts.

import { byId } from "./dom.js";
import * as editor from "./editor.js";
import { labelForKey, openPicker } from "./labels.js";

const REPEATABLE = /^Arrow/; // Holding down any other key acts once.

/** Return the key's name. Digits, and letters on a non-Latin layout, go by their physical position. */
function nameOf({ code, key }) {
  if (/^Digit\d$/.test(code) && !"/?".includes(key)) return code.at(-1);
  if (/^Key[A-Z]$/.test(code) && /^[^\x00-\x7f]$/.test(key)) return code.at(-1).toLowerCase();
  return key.length === 1 ? key.toLowerCase() : key;
}

function editing(event, actions) {
  const step = (way) => () =>
    editor.reselect((buffer) => (event.shiftKey ? buffer.extend(way) : buffer.move(way)));
  const remove = () => editor.applyLabel(null);
  const keys = {
    ArrowRight: step(editor.reading(1)),
    ArrowLeft: step(editor.reading(-1)),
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
  };
  if (editor.buffer.selection) keys.Escape = () => editor.reselect((buffer) => buffer.select(null));
  const label = labelForKey(nameOf(event));
  if (label) keys[nameOf(event)] = () => editor.applyLabel(label);
  return keys;
}

export function listenToKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing || byId("layout").inert) return;
    if (document.querySelector("dialog[open]")) return;
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    const name = isChord ? `chord ${nameOf(event)}` : nameOf(event);
    const isTyping = event.target.matches("input") && name !== "Escape";
    const isPressingButton = event.target.matches("button") && ["Enter", " "].includes(name);
    if (isTyping || isPressingButton) return;
    const keys = {
      Escape: actions.back,
      "/": () => actions.show("search"),
      h: () => actions.show("answers"),
      a: () => actions.show("audit"),
      e: () => byId("export").showModal(),
      "?": () => byId("help").showModal(),
      ...(byId("list").hidden && { u: actions.undo, "chord z": actions.undo }),
      ...(!byId("editor").hidden && editing(event, actions)),
    };
    if (!Object.hasOwn(keys, name)) return;
    event.preventDefault();
    if (!event.repeat || REPEATABLE.test(name)) keys[name]();
  });
}
