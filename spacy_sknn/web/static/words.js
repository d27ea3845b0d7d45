// Drawing words and labels.

import { element } from "./dom.js";

// Hues that are far apart come first. A label always shows its name too.
const HUES = [245, 50, 155, 330, 100, 290, 200, 15, 125, 265, 75, 180];
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

let labels = [];

export function setLabels(names) {
  labels = names;
}

export function coloured(node, label) {
  const index = labels.indexOf(label);
  node.classList.add(index < 0 ? "plain" : "coloured");
  node.style.setProperty("--hue", HUES[index % HUES.length] ?? 0);
  return node;
}

/** Draw a label's name. Null stands for no label. */
export function badge(label) {
  return coloured(element("bdi.badge", label ?? "no label"), label);
}

/** Find the text direction by majority, since a sentence may open with a foreign name. */
export function direction(words) {
  const lettered = words.filter((word) => /\p{L}/u.test(word));
  return 2 * lettered.filter((word) => RIGHT_TO_LEFT.test(word)).length > lettered.length ? "rtl" : "ltr";
}

/** Draw some words in their context, from [before, the words, after]. */
export function quote([before, words, after]) {
  const closed = (text) => text.replace(/(?<!…) (?=[.,;:!?)](?: |$))/g, ""); // They come as tokens, spaced evenly.
  const node = element("span.quote", closed(`${before} `), element("b", words), closed(` ${after}`));
  node.dir = direction(`${before} ${words} ${after}`.split(" "));
  return node;
}

/** Fill the container with the sentence, and return the element of each word. */
export function drawSentence(container, { words, spaces }, marks, hasSpans) {
  const nodes = words.map((word, i) => {
    const node = element("span.word", word);
    node.dataset.word = i;
    return node;
  });
  const space = (i) => (spaces[i] ? " " : "");
  const markAt = new Map(marks.map((mark) => [mark[0], mark]));
  const parts = [];
  for (let i = 0; i < words.length; ) {
    const [start, end, label] = markAt.get(i) ?? [i, i + 1, null];
    let part = nodes[i];
    if (label !== null) {
      const inner = nodes.slice(start, end).flatMap((node, k) => [k ? space(start + k - 1) : "", node]);
      part = coloured(element("span.mark", inner, element("bdi.name", label)), label);
    } else if (!hasSpans) {
      part = element("span.mark.plain", part, element("bdi.name", "·"));
    }
    part.dataset.word = start;
    parts.push(part, space(end - 1));
    i = end;
  }
  container.dir = direction(words);
  container.classList.toggle("tags", !hasSpans);
  container.replaceChildren(...parts);
  return nodes;
}
