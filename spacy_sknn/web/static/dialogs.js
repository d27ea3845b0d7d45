// The header's tools (export, light or dark, and help), and a dialog that asks before a change.

import { request } from "./api.js";
import { byId, element, fill, moveFocus } from "./dom.js";
import { app } from "./state.js";

const exportDialog = byId("export");

async function download({ format, suffix }) {
  exportDialog.close();
  const response = await request(`export/${format}`);
  const link = element("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = `${app.state.name}.${suffix}`;
  link.click();
  URL.revokeObjectURL(link.href);
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

/** Show a question with some fields or text. Return a promise of whether the user agreed. */
export function ask(title, verb, ...fields) {
  const dialog = byId("question");
  fill(byId("question-title"), title);
  fill(byId("question-fields"), fields);
  fill(byId("question-yes"), verb);
  dialog.returnValue = "";
  dialog.showModal();
  dialog.querySelector("input")?.select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export function openExport() {
  byId("export-records").hidden = !app.state.hasSpans;
  exportDialog.showModal();
}

/** Set up the header's tools. onDone: returns the focus to the sentence. */
export function setUpTools(onDone) {
  const theme = localStorage.getItem("theme");
  if (theme) document.documentElement.dataset.theme = theme;
  byId("theme").addEventListener("click", switchTheme);
  byId("theme").addEventListener("click", onDone);
  byId("open-help").addEventListener("click", () => byId("help").showModal());
  for (const id of ["open-export", "export-all"]) {
    byId(id).addEventListener("click", openExport);
  }
  for (const choice of exportDialog.querySelectorAll("button")) {
    choice.addEventListener("click", () => download(choice.dataset));
  }
  exportDialog.addEventListener("keydown", (event) => {
    moveFocus(exportDialog, { ArrowDown: 1, ArrowUp: -1 }[event.key] ?? 0);
  });
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.addEventListener("close", onDone);
    dialog.addEventListener("click", ({ target, clientX, clientY }) => {
      const { left, right, top, bottom } = dialog.getBoundingClientRect();
      const isOutside = clientX < left || clientX > right || clientY < top || clientY > bottom;
      if (target === dialog && isOutside) dialog.close();
    });
  }
}
