// A sentence while it is being edited: its marks, each [start, end, label], and the selected words.

export class EditBuffer {
  constructor(card, hasSpans) {
    this.card = card;
    this.hasSpans = hasSpans;
    this.marks = card.marks;
    this.earlier = []; // The marks as they were before each edit.
    this.anchor = null; // The word where the selection began, and the one that it has reached.
    this.head = null;
  }

  /** The selected words as [start, end], or null. */
  get selection() {
    if (this.anchor === null) return null;
    return [Math.min(this.anchor, this.head), Math.max(this.anchor, this.head) + 1];
  }

  get selectedMarks() {
    const [start, end] = this.selection ?? [0, 0];
    return this.marks.filter((mark) => mark[0] < end && start < mark[1]);
  }

  /** The low-confidence words whose marks the user has not changed. */
  get doubtful() {
    const labelled = (marks, word) => String(marks.find(([start, end]) => start <= word && word < end));
    return this.card.doubtful.filter((word) => labelled(this.marks, word) === labelled(this.card.marks, word));
  }

  markAt(word) {
    return this.marks.find(([start, end]) => start <= word && word < end);
  }

  select(anchor, head = anchor) {
    this.anchor = anchor;
    this.head = head;
  }

  /** Select the word, or the whole mark that it is in. */
  selectAt(word) {
    const [start, end] = this.markAt(word) ?? [word, word + 1];
    this.select(start, end - 1);
  }

  #within(word) {
    return Math.max(0, Math.min(word, this.card.words.length - 1));
  }

  move(step) {
    const [start, end] = this.selection ?? [this.card.words.length, 0];
    this.selectAt(this.#within(step > 0 ? end : start - 1));
  }

  extend(step) {
    if (this.selection) {
      this.head = this.#within(this.head + step);
    } else {
      this.move(step);
    }
  }

  /** Select the next mark or low-confidence word, wrapping round. With tags, only the latter count. */
  jump(step) {
    const starts = this.hasSpans ? this.marks.map(([start]) => start) : [];
    const stops = [...starts, ...this.doubtful].sort((a, b) => step * (a - b));
    const [start, end] = this.selection ?? [Infinity, 0];
    const next = stops.find((word) => (step > 0 ? word >= end : word < start)) ?? stops[0];
    if (next !== undefined) this.selectAt(next);
  }

  /** Give the selection a label, or none. This replaces the marks that it overlaps. */
  label(label) {
    const [start, end] = this.selection;
    const touched = this.selectedMarks;
    const tags = Array.from({ length: end - start }, (_, i) => [start + i, start + i + 1, label]);
    const added = this.hasSpans ? [[start, end, label]] : tags;
    const kept = this.marks.filter((mark) => !touched.includes(mark));
    this.setMarks([...kept, ...(label === null ? [] : added)].sort((a, b) => a[0] - b[0]));
  }

  setMarks(marks) {
    if (JSON.stringify(marks) !== JSON.stringify(this.marks)) {
      this.earlier.push(this.marks);
      this.marks = marks;
    }
  }

  /** Undo the last edit, and return whether there was one. */
  undo() {
    const marks = this.earlier.pop();
    this.marks = marks ?? this.marks;
    return Boolean(marks);
  }
}
