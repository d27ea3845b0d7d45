// Drawing words and labels.

import { element } from "./dom.js";
import { app } from "./state.js";
import { cut, overlap } from "./units.js";

// Hues that are far apart come first. A label always shows its name too.
const HUES = [245, 50, 155, 330, 100, 290, 200, 15, 125, 265, 75, 180];
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

export function coloured(node, label) {
  const index = app.state.labels.indexOf(label);
  node.classList.add(index < 0 ? "plain" : "coloured");
  node.style.setProperty("--hue", HUES[index % HUES.length] ?? 0);
  return node;
}

/** Draw a label's name. Null stands for no label. */
export function badge(label) {
  return coloured(element("bdi.badge", label ?? "no label"), label);
}

/** Return the direction of the text's first letter, or null if it has none. */
function ownDirection(text) {
  const [letter] = text.match(/\p{L}/u) ?? [];
  return letter ? (RIGHT_TO_LEFT.test(letter) ? "rtl" : "ltr") : null;
}

/** Return the language's direction, unless no word of the text runs that way or the language is unknown. */
export function direction(text) {
  const { lang, direction } = app.state;
  const isKnown = lang !== "xx" && text.match(/\p{L}+/gu)?.some((word) => ownDirection(word) === direction);
  return isKnown ? direction : (ownDirection(text) ?? direction);
}

/** Draw some words in their context, from [before, the words, after]. */
export function quote([before, words, after]) {
  const node = element("span.quote", before, element("b", words), after);
  node.dir = direction(node.textContent);
  return node;
}

/** Wrap each run of tagged words that goes against the sentence's direction. Their boxes have none. */
function inRuns(parts, dir) {
  const result = [];
  let run = null;
  let between = [];
  for (const part of parts) {
    const own = part.firstChild ? ownDirection(part.firstChild.textContent) : null;
    if (own === null) {
      (run ? between : result).push(part);
    } else if (own === dir) {
      result.push(...between.splice(0), part);
      run = null;
    } else {
      if (!run) result.push((run = Object.assign(element("span"), { dir: own })));
      run.append(...between.splice(0), part);
    }
  }
  return [...result, ...between];
}

/**
 * Fill the container with a sentence. Each word and each mark has its start and end in `dataset`.
 * classes: by CSS class, the stretches whose words get it.
 */
export function drawSentence(container, { text, words }, marks, hasSpans, classes) {
  const codePoints = [...text];
  const textOf = (start, end) => codePoints.slice(start, end).join("");
  const placed = (node, [start, end]) => Object.assign(node.dataset, { start, end }) && node;
  const markAt = new Map(marks.map((mark) => [mark[0], mark]));
  const parts = [];
  let open = null; // The mark that is being filled: {end, stretch}.
  let at = 0;
  for (const word of cut(words, [...marks, ...Object.values(classes).flat()])) {
    const space = textOf(at, word[0]);
    if (open?.end <= word[0]) open = null;
    if (open) {
      open.stretch.append(space);
    } else {
      parts.push(space);
      const mark = markAt.get(word[0]) ?? (hasSpans ? null : [...words.find((own) => overlap(own, word)), null]);
      if (mark) {
        open = { end: mark[1], stretch: element("span.stretch") };
        const node = element("span.mark", open.stretch, element("bdi.name", mark[2] ?? "·"));
        parts.push(placed(coloured(node, mark[2]), mark));
      }
    }
    const node = placed(element("span.word", textOf(...word)), word);
    for (const [name, stretches] of Object.entries(classes)) {
      node.classList.toggle(name, stretches.some((stretch) => overlap(stretch, word)));
    }
    if (open) open.stretch.append(node);
    else parts.push(node);
    at = word[1];
  }
  container.dir = direction(text);
  container.classList.toggle("tags", !hasSpans);
  container.replaceChildren(...(hasSpans ? parts : inRuns(parts, container.dir)).filter(Boolean));
}
