"""Teaching for requests: spans by their offsets become lessons, which are journalled as they take effect."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import RLock
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans

from ..bulk.texts import is_rule_based, spelling_exactly
from ..doc.metadata import Origin, set_origin
from ..doc.pieces import kinds_at
from ..doc.splitting import split_tokens
from ..formats.exports.spans import CharSpan, covers_own_text, trimmed
from ..formats.text import size_problem
from ..model.gold import Gold, read_gold
from ..model.model import Model
from ..model.teach import lessons
from ..model.teach.reconcile import Change
from ..model.teach.terms import check_terms, learn_terms
from ..phrases.keys import MAX_WORDS
from ..server.keeper import Keeper
from ..storage.journal import Journal
from ..targets.nesting import arrange
from .bodies import Refusal


class Lesson(NamedTuple):
    """A text with its spans. The words of a span without a label stay unlabelled."""

    place: str  # What an error calls it.
    text: str
    spans: Sequence[CharSpan]
    origin: Origin = Origin()


class Learner:
    """The copy of a pipeline that is taught and refitted. It never has a memory zone."""

    def __init__(self, nlp: Language, keeper: Keeper) -> None:
        self.keeper = keeper
        self.pipe = keeper.pipe
        self._nlp = nlp
        self.lock = RLock()  # Lessons take turns. Hold it to teach on the strength of what the model has.
        self._worker = ThreadPoolExecutor(1)  # One thread, for the same reason as the Tagger's.

    def warm_up(self) -> None:
        """Load the kernels that lessons need, by teaching a model that is then dropped."""
        label = next(iter(self.pipe.labels), "NAME")
        model = self.keeper.model
        for text in "Ask Ann.", "Get Ann.":  # The second is tagged with what the first has taught.
            gold = self._gold([Lesson("", text, [CharSpan(4, 7, label, kb_id="1")])])
            model = lessons.learn(self.pipe.holder.setup, model, gold)
        lessons.forget(model, [model.examples.next_id - 1])

    def start(self) -> None:
        """Start the thread that refits whenever enough has changed."""
        self.keeper.spawn(lambda: self.keeper.watch(self._refit_if_due))

    def _refit_if_due(self) -> None:
        if self.keeper.is_due:
            self.keeper.refit()

    def teach(
        self,
        given: Sequence[Lesson] = (),
        terms: Sequence[Mapping[str, Any]] = (),
        forgotten: Sequence[int] = (),
        note: Callable[[Journal, Change], None] = lambda *_: None,
    ) -> list[int]:
        """Forget some examples, learn the lessons and the terms, and return the new ids in that order.

        All of it is on the disk by then. After a ValueError, nothing has changed.
        note: writes whatever else belongs in the same transaction.
        """
        checked, skipped = check_terms(terms, self.pipe.target)
        if skipped:
            raise Refusal(f"terms: each must have 1 to {MAX_WORDS} words and marks.")

        def step(model: Model) -> Model:
            model = lessons.forget(model, lessons.checked_ids(model, forgotten))
            model = lessons.learn(self.pipe.holder.setup, model, gold) if given else model
            return learn_terms(model, checked) if checked else model

        with self.lock:
            gold = self._gold(given)
            change = self._worker.submit(self.keeper.edit, step, note).result()
        return [example.id for example in change.lessons]

    def _gold(self, given: Sequence[Lesson]) -> Gold:
        return read_gold(map(self._doc, given), self.pipe.target, self._nlp.tokenizer, lessons=True)

    def _doc(self, lesson: Lesson) -> Doc:
        """Return a lesson as an annotated Doc, or raise Refusal if it cannot be learned as it is."""
        place, text, _, origin = lesson
        if not text.strip():
            raise Refusal(f"{place}: the text is empty.")
        if size_problem(text, any_stretch=not is_rule_based(self._nlp)):
            raise Refusal(f"{place}: the text, or a stretch of it without a space, is too long. Split it.")
        spans = self._checked_spans(lesson)
        doc = spelling_exactly(self._nlp.make_doc(text), text)
        self._split_at(doc, {edge for span in spans if span.label for edge in span[:2]}, place)
        found: list[Any] = [
            doc.char_span(span.start, span.end, span.label, span.kb_id, alignment_mode="expand")
            for span in spans
        ]
        unknown = {token.i for span in found if not span.label for token in span}
        doc.set_ents([], missing=[doc[i : i + 1] for i in unknown], default="outside")
        doc.set_ents(filter_spans(span for span in found if span.label), default="unmodified")
        if key := self.pipe.target.spans_key:
            doc.spans[key] = found
        set_origin(doc, origin)
        return doc

    def _checked_spans(self, lesson: Lesson) -> list[CharSpan]:
        """Return the spans without the whitespace at their edges, or raise Refusal at a bad one."""
        place, text, spans, _ = lesson
        checked = []
        for span in sorted(spans, key=lambda span: span[:2]):
            name = f"{place}: the span from {span.start} to {span.end}"
            if not 0 <= span.start < span.end <= len(text):
                raise Refusal(f"{name} is empty or outside its text, which has {len(text):,} characters.")
            if not covers_own_text(span, text):
                raise Refusal(f"{name} does not cover its own text. Offsets count Unicode code points.")
            start, end = trimmed(span, text)
            if start >= end:
                raise Refusal(f"{name} has only whitespace.")
            if span.label == self.pipe.target.schemes[0].background:
                raise Refusal(f"{name} has the label {span.label}, which stands for no span.")
            checked.append(span._replace(start=start, end=end))
        _, left_out = arrange([span[:3] for span in checked if span.label], self.pipe.target.max_depth)
        for start, end, _ in left_out:
            raise Refusal(f"{place}: the span from {start} to {end} overlaps another.")
        return checked

    def _split_at(self, doc: Doc, edges: set[int], place: str) -> None:
        """Split the tokens that have one of these character offsets inside them."""
        cuts = {}
        for token in doc:
            offsets = [offset for offset in range(1, len(token)) if token.idx + offset in edges]
            for offset in offsets:
                cause = f"{place}: a span begins or ends at {token.idx + offset}, inside a"
                if not self.pipe.target.splits_tokens:
                    raise Refusal(f"{cause} token, and this pipeline has split_tokens = false.")
                if not kinds_at(token.text, offset):
                    raise Refusal(f"{cause} character of several code points.")
            if offsets:
                cuts[token.i] = offsets
        if cuts:
            split_tokens(doc, cuts)
