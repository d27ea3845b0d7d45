// Making elements. A string always becomes a text node, so users' text is never read as markup.

export const byId = (id) => document.getElementById(id);

/** Create an element from a tag and classes, such as "span.word". Null or false children are left out. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export function button(name, onClick, ...children) {
  const node = element(name, ...children);
  node.addEventListener("click", onClick);
  return node;
}

export const hint = (text) => element("p.hint", text);

export const number = (n) => n.toLocaleString("en");

export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Capitalize a message from the server, which is written to follow "error: ". */
export const capitalised = (message) => message.charAt(0).toUpperCase() + message.slice(1);

const TOAST_MS = 6000;
let toastTimer;

export function toast(message) {
  const node = fill(byId("toast"), capitalised(message));
  node.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, TOAST_MS);
}

export function hideToast() {
  byId("toast").hidden = true;
}

/** Move the focus among a container's buttons, stopping at the ends. Return whether it moved. */
export function moveFocus(container, step) {
  const buttons = [...container.querySelectorAll("button:not([hidden])")];
  const next = buttons[buttons.indexOf(document.activeElement) + step];
  next?.focus();
  return Boolean(next);
}
