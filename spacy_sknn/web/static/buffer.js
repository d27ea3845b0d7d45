// A sentence while it is being edited: its marks, each [start, end, label], and the selection.

import { cut, inOrder, isInside, overlap, same, unitsOf } from "./units.js";

const without = (marks, others) => marks.filter((mark) => !others.some((other) => same(mark, other)));

export class EditBuffer {
  selection = null; // [start, end]
  byCharacter = false;
  isTouched = false; // Whether the user has selected or changed anything.
  unticked = new Set(); // The card's inner spans that the user has rejected.
  #growsBackwards = false; // Whether Shift and an arrow move the selection's start, and not its end.
  #earlier = []; // The states before each edit, and those that Undo has left.
  #later = [];

  constructor(card, { hasSpans, splitsTokens }) {
    this.hasSpans = hasSpans;
    this.splitsTokens = splitsTokens;
    this.#setCard(card);
    this.marks = card.marks;
  }

  #setCard(card) {
    const { words } = (this.card = card);
    this.codePoints = [...card.text];
    this.units = this.splitsTokens ? unitsOf(this.codePoints, words) : { words, pieces: words, characters: words };
  }

  textOf([start, end]) {
    return this.codePoints.slice(start, end).join("");
  }

  // Selecting

  get selectedMarks() {
    return this.selection ? this.marks.filter((mark) => overlap(mark, this.selection)) : [];
  }

  /** The low-confidence words whose marks the user has not changed. */
  get doubtful() {
    const { stretches } = this.draft;
    return this.card.doubtful.filter((word) => !stretches.some((stretch) => overlap(word, stretch)));
  }

  /** The card's inner spans that still lie inside a mark. */
  get inner() {
    return this.card.inner.filter((span) => isInside(span, this.marks));
  }

  /** The marks, and then the inner spans that are kept. */
  get answer() {
    return [...this.marks, ...this.inner.filter((span) => !this.unticked.has(span))];
  }

  /** The units that the arrow keys step over. */
  get #steps() {
    return this.byCharacter ? this.units.characters : cut(this.units.words, this.marks);
  }

  select(stretch, growsBackwards = false) {
    this.selection = stretch && stretch.slice(0, 2);
    this.#growsBackwards = growsBackwards;
    this.isTouched = true;
  }

  /** Select the word or character at a place, or the whole mark that the word is in. */
  selectAt(place) {
    const marks = this.byCharacter ? [] : this.marks;
    this.select([...marks, ...this.#steps].find((unit) => overlap(unit, [place, place + 1])));
  }

  move(step) {
    const [start, end] = this.selection ?? [Infinity, 0];
    const units = this.#steps;
    const next = step > 0 ? units.find((unit) => unit[1] > end) : units.findLast((unit) => unit[0] < start);
    this.selectAt((next ?? units.at(step > 0 ? -1 : 0))[0]);
  }

  /** Move the selection's start (0) or end (1) by a unit, and return whether there was room. */
  moveEdge(side, step) {
    if (!this.selection) return false;
    const edges = this.#steps.map((unit) => unit[side]);
    const at = this.selection[side];
    const edge = step > 0 ? edges.find((edge) => edge > at) : edges.findLast((edge) => edge < at);
    const moved = this.selection.with(side, edge);
    if (moved[0] < moved[1]) this.select(moved, side === 0);
    return moved[0] < moved[1];
  }

  /** Move the selection's free edge. When that meets the other, the selection grows the other way. */
  extend(step) {
    if (!this.selection) return this.move(step);
    const side = this.#growsBackwards ? 0 : 1;
    const shrinks = step > 0 === this.#growsBackwards;
    if (!this.moveEdge(side, step) && shrinks) this.moveEdge(1 - side, step);
  }

  /** Select the next mark or low-confidence word, wrapping round. With tags, only the latter count. */
  jump(step) {
    const starts = [...(this.hasSpans ? this.marks : []), ...this.doubtful].map(([start]) => start);
    const stops = starts.sort((a, b) => step * (a - b));
    const [start, end] = this.selection ?? [Infinity, 0];
    const next = stops.find((place) => (step > 0 ? place >= end : place < start)) ?? stops[0];
    if (next !== undefined) this.selectAt(next);
  }

  // Editing

  /** Return the marks with a label, or none, on a stretch. It replaces the marks that it overlaps. */
  #labelled(marks, [start, end, label]) {
    const stretches = this.hasSpans ? [[start, end]] : this.units.words.filter((word) => overlap(word, [start, end]));
    const added = label === null ? [] : stretches.map((stretch) => [...stretch, label]);
    return inOrder([...marks.filter((mark) => !overlap(mark, [start, end])), ...added]);
  }

  /** Apply each [start, end, label], as one edit. */
  label(...changes) {
    this.setMarks(changes.reduce((marks, change) => this.#labelled(marks, change), this.marks));
  }

  setMarks(marks) {
    if (same(marks, this.marks)) return;
    this.#remember();
    this.marks = marks;
  }

  /** Go on with a card that has this one's sentence and a neighbour. The edits so far stay. */
  widen(card) {
    const shift = this.card.offset - card.offset;
    const moved = ([start, end, ...rest]) => [start + shift, end + shift, ...rest];
    const { stretches, marks } = this.draft;
    this.#remember();
    this.#setCard(card);
    this.marks = this.withDraft({ stretches: stretches.map(moved), marks: marks.map(moved) });
    this.select(this.selection && moved(this.selection));
  }

  /** The user's own changes, which hold whatever the model may suggest later. */
  get draft() {
    const marks = without(this.marks, this.card.marks);
    return { stretches: [...marks, ...without(this.card.marks, this.marks)], marks };
  }

  /** Return the card's marks with a draft's changes. */
  withDraft({ stretches, marks }) {
    const kept = this.card.marks.filter((mark) => !stretches.some((stretch) => overlap(mark, stretch)));
    return inOrder([...kept, ...marks]);
  }

  // Undoing

  get #state() {
    return { card: this.card, marks: this.marks, selection: this.selection };
  }

  #remember() {
    this.#earlier.push(this.#state);
    this.#later = [];
    this.isTouched = true;
  }

  #restore(from, to) {
    to.push(this.#state);
    const { card, marks, selection } = from.pop();
    if (card !== this.card) this.#setCard(card);
    this.marks = marks;
    this.select(selection);
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  get canRedo() {
    return this.#later.length > 0;
  }

  undo() {
    this.#restore(this.#earlier, this.#later);
  }

  redo() {
    this.#restore(this.#later, this.#earlier);
  }
}
