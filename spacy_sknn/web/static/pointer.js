// Selecting with the mouse, and the menu of labels that follows.

import { button, byId, fill } from "./dom.js";
import * as editor from "./editor.js";
import { labelButtons, labelSelection } from "./labels.js";
import { app } from "./state.js";
import { overlap } from "./units.js";

const MENU_GAP = 10; // pixels
const LEAST_DRAG = 5; // pixels. A shorter one is a click.

const sentence = byId("sentence");
const menu = byId("menu");
let drag = null; // {x, y, from, hasMoved}, while the button is down. `from` is a stretch.

/** Return the character under the pointer, or null. A mark's name or edge stands for the whole mark. */
function stretchUnder({ clientX, clientY }) {
  const node = document.elementFromPoint(clientX, clientY)?.closest("#sentence [data-start]");
  if (!node) return null;
  const own = [Number(node.dataset.start), Number(node.dataset.end)];
  if (!node.matches(".word") || !editor.buffer.splitsTokens) return own;
  const range = new Range();
  const distances = editor.buffer.units.characters.filter((unit) => overlap(unit, own)).map((unit) => {
    const [start, end] = unit.map((place) => Math.min(editor.buffer.textOf([own[0], place]).length, node.firstChild.length));
    range.setStart(node.firstChild, start);
    range.setEnd(node.firstChild, end);
    const { x, y, width, height } = range.getBoundingClientRect();
    return [Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY), unit];
  });
  return distances.reduce((best, other) => (other[0] < best[0] ? other : best))[1];
}

/** Select from one stretch to another, by whole pieces of words unless characters are wanted. */
function selectBetween(from, to, event) {
  editor.reselect((buffer) => {
    const whole = [Math.min(from[0], to[0]), Math.max(from[1], to[1])];
    const units = buffer.units[buffer.byCharacter || event.altKey ? "characters" : "pieces"];
    const touched = units.filter((unit) => overlap(unit, whole));
    buffer.select([touched[0][0], touched.at(-1)[1]], to[0] < from[0]);
  });
}

function openMenu() {
  const removal = button("button.chip.plain", () => labelSelection(null), "Remove");
  fill(menu, labelButtons(), editor.buffer.selectedMarks.length > 0 && removal).hidden = false;
  const last = [...sentence.querySelectorAll(".selected")].at(-1);
  const word = (last.closest(".tags .mark") ?? last).getBoundingClientRect();
  const frame = menu.offsetParent.getBoundingClientRect();
  const left = word.left + word.width / 2 - frame.left - menu.offsetWidth / 2;
  menu.style.left = `${Math.max(MENU_GAP, Math.min(left, frame.width - menu.offsetWidth - MENU_GAP))}px`;
  menu.style.top = `${word.bottom - frame.top + MENU_GAP}px`;
  menu.scrollIntoView({ block: "nearest" });
}

export function listenToPointer() {
  sentence.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || app.isBusy) return;
    event.preventDefault(); // The element under the pointer is about to be drawn anew.
    editor.focusSentence();
    const under = stretchUnder(event);
    const from = under && event.shiftKey && editor.buffer.selection;
    drag = under && { x: event.clientX, y: event.clientY, from: from || under, hasMoved: false };
    if (from) selectBetween(from, under, event);
    else editor.reselect((buffer) => (under ? buffer.selectAt(under[0]) : buffer.select(null)));
    sentence.setPointerCapture(event.pointerId);
  });

  sentence.addEventListener("pointermove", (event) => {
    if (!drag) return;
    drag.hasMoved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) >= LEAST_DRAG;
    const under = drag.hasMoved && stretchUnder(event);
    if (under) selectBetween(drag.from, under, event);
  });

  sentence.addEventListener("pointercancel", () => (drag = null));

  document.addEventListener("pointerup", (event) => {
    if (drag && editor.buffer.selection) openMenu();
    else if (!menu.contains(event.target)) menu.hidden = true;
    drag = null;
  });
}
