// Where the user is, kept in the browser's history, so that Back and a reload work.
// A route is {view}, with a list's query and row, or with a chosen sentence's address, selection and dispute.

const VIEWS = ["work", "search", "answers", "audit", "labels"];

let onChange = null;

export function route() {
  const view = location.hash.slice(1);
  return history.state ?? { view: VIEWS.includes(view) ? view : "work" };
}

/** Change the current route, without showing it again. */
export function amend(changes) {
  history.replaceState({ ...route(), ...changes }, "");
}

/** Go to a route. Return a promise that it is shown. */
export function go(next) {
  const isSame = next.view === route().view && !next.address && !route().isChosen;
  if (isSame) history.replaceState(next, "");
  else history.pushState(next, "", `#${next.view}`);
  return onChange();
}

/** Open a sentence out of turn. Back returns to where it was chosen. */
export function choose({ address, selection, dispute }) {
  return go({ view: route().view, isChosen: true, address, selection, dispute });
}

/** Go back in the history. Return a promise that the browser has done so. */
export function goBack() {
  history.back();
  return new Promise((resolve) => window.addEventListener("popstate", resolve, { once: true }));
}

export function listenToRoutes(show) {
  onChange = show;
  window.addEventListener("popstate", show);
}

/** Show the route again, after the present action. */
export function reload() {
  onChange();
}
