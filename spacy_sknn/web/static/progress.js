// The counts, and the curves of how well the model is doing.

import { byId, counted, element, fill, number } from "./dom.js";

const WIDTH = 300;
const HEIGHT = 104;
const MARGIN = { left: 34, right: 6, top: 7, bottom: 18 };

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

const percent = (share) => `${Math.round(100 * share)}%`;

/** Draw the learning curves. series: each curve's points [answers, score], by its CSS class. */
function chart(series) {
  const most = Math.max(10, ...Object.values(series).map((points) => points.at(-1)?.[0] ?? 0));
  const x = (n) => MARGIN.left + ((WIDTH - MARGIN.left - MARGIN.right) * n) / most;
  const y = (share) => MARGIN.top + (HEIGHT - MARGIN.top - MARGIN.bottom) * (1 - share);
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "chart", "aria-hidden": true });
  for (const share of [0, 0.5, 1]) {
    svg.append(
      shape("line", { x1: x(0), x2: x(most), y1: y(share), y2: y(share) }),
      shape("text", { x: x(0) - 6, y: y(share) + 3 }, percent(share)),
    );
  }
  svg.append(shape("text", { x: x(most), y: HEIGHT - 3 }, counted(most, "answer")));
  for (const [name, points] of Object.entries(series).filter(([, points]) => points.length)) {
    const [n, share] = points.at(-1);
    svg.append(
      shape("polyline", { class: name, points: points.map(([n, share]) => `${x(n)},${y(share)}`).join(" ") }),
      shape("circle", { class: name, cx: x(n), cy: y(share), r: 3 }),
    );
  }
  return svg;
}

function legend(name, title, value) {
  return element("div.legend", element(`span.stroke.${name}`), title, element("b", value));
}

export function showProgress({ accepted, skipped, total, refitting, curve, dev, hasSpans }) {
  fill(byId("n-accepted"), number(accepted));
  fill(byId("n-skipped"), number(skipped));
  fill(byId("n-total"), number(total));
  byId("refitting").hidden = !refitting;
  if (!curve.length && !dev?.length) {
    fill(byId("curve"), element("p.hint", "After a few answers, a curve shows how often the suggestions were right."));
    return;
  }
  const measure = hasSpans ? "F1" : "Accuracy";
  const caveat = "These are the hard cases, chosen because the model doubts them.";
  fill(
    byId("curve"),
    chart({ suggested: curve, dev: dev ?? [] }),
    dev?.length > 0 && legend("dev", `${measure} on the dev set`, (100 * dev.at(-1)[1]).toFixed(1)),
    curve.length > 0 && legend("suggested", "Suggestions that were right", percent(curve.at(-1)[1])),
    curve.length > 0 && element("p.hint", dev ? caveat : `${caveat} For a true score, give the command a dev set.`),
  );
}
