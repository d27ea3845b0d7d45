// The counts, and the curves of how well the model is doing.

import { byId, counted, element, fill, hint, number } from "./dom.js";

const WIDTH = 300;
const HEIGHT = 104;
const MARGIN = { left: 34, right: 6, top: 7, bottom: 18 };

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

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

const outOf = (n, total) => `${number(n)} of ${number(total)}`;

/** Describe how the last answers compare with what was suggested for them. */
function agreement({ answers, right, suggested, given }, f1) {
  const line = (title, value) => element("div.legend", title, element("b", value));
  return [
    legend("suggested", `F1 on your last ${counted(answers, "answer")}`, percent(f1)),
    suggested > 0 && line("Suggestions that were right", outOf(right, suggested)),
    given > 0 && line("Your labels that were suggested", outOf(right, given)),
    hint("These are the hard cases, chosen because the model doubts them."),
  ];
}

export function showProgress({ accepted, skipped, left, gone, refitting, recent, curve, dev, hasSpans }) {
  fill(byId("n-accepted"), number(accepted));
  fill(byId("n-skipped"), number(skipped));
  fill(byId("n-left"), number(left));
  byId("refitting").hidden = !refitting;
  const scores = dev?.curve ?? [];
  fill(
    byId("curve"),
    gone > 0 && hint(`The texts no longer have ${number(gone)} of the accepted sentences.`),
    curve.length || scores.length
      ? chart({ suggested: curve, dev: scores })
      : hint("After a few answers, a curve shows how good the suggestions were."),
    scores.length > 0 && legend("dev", `${hasSpans ? "F1" : "Accuracy"} on the dev set`, percent(scores.at(-1)[1], 1)),
    dev?.caveat && hint(dev.caveat),
    recent.suggested + recent.given > 0 && agreement(recent, curve.at(-1)[1]),
  );
}
