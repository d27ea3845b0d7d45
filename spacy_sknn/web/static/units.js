// Stretches of a sentence, each [start, end] in code points, and the units by which they are selected.

const GRAPHEMES = new Intl.Segmenter();
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

export const overlap = (a, b) => a[0] < b[1] && b[0] < a[1];

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export const inOrder = (stretches) => stretches.toSorted((a, b) => a[0] - b[0]);

/** Return the characters that stay together with their neighbours of the same kind, or null. */
function kindOf(character) {
  if (UNSPACED.test(character)) return null;
  return /^\p{L}/u.test(character) ? "letter" : /^\p{Nd}/u.test(character) ? "digit" : null;
}

/** Cut the words into characters as a reader sees them, and into pieces: runs of letters or of digits. */
export function unitsOf(codePoints, words) {
  const characters = [];
  const pieces = [];
  for (const word of words) {
    let start = word[0];
    let lastKind = null;
    for (const { segment } of GRAPHEMES.segment(codePoints.slice(...word).join(""))) {
      const end = start + [...segment].length;
      const kind = kindOf(segment);
      if (segment.trim()) {
        characters.push([start, end]);
        pieces.push([kind && kind === lastKind ? pieces.pop()[0] : start, end]);
      }
      lastKind = kind;
      start = end;
    }
  }
  return { words, pieces, characters };
}

/** Cut stretches wherever one of the others has an edge inside them. */
export function cut(stretches, others) {
  const edges = [...new Set(others.flatMap(([start, end]) => [start, end]))].sort((a, b) => a - b);
  return stretches.flatMap(([start, end]) => {
    const own = [start, ...edges.filter((edge) => start < edge && edge < end), end];
    return own.slice(1).map((edge, i) => [own[i], edge]);
  });
}

/** Return whether a span lies inside one of the marks, and is shorter. */
export function isInside([start, end], marks) {
  return marks.some((mark) => mark[0] <= start && end <= mark[1] && end - start < mark[1] - mark[0]);
}
