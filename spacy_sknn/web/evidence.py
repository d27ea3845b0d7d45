"""The evidence for a suggestion, and the effects of the last answer on other sentences."""

from itertools import accumulate, chain, islice, pairwise

from ..core.results import Neighbour, TokenExplanation
from ..doc.tokens import Text
from ..model.inspect.select import guess
from ..model.model import Model
from ..views import phrases
from ..views.evidence import context, percent
from .labelling import Mark
from .pool import spelled
from .reports import Data
from .workbench import Sentence, Workbench

WINDOW = 6  # The number of words quoted on each side.
N_NEIGHBOURS = 3
N_MENTIONS = 150  # `effects` tags at most this many sentences that contain the corrected words.
N_OTHERS = 50  # It also tags this many from the shortlist.
N_CHANGES = 4  # It quotes this many of the changes.

DECISIONS = phrases.DECISIONS | {
    "phrase": "You gave these words this label before.",
    "lesson": "You have labelled this very sentence.",
    "document": "Other mentions in the sentence decided the label.",
    "preset": "An earlier component decided the label.",
}
SOURCES = {"term": "Terms", "lesson": "Your answers", "corpus": "Corpus"}


def why(bench: Workbench, sentence: Sentence) -> Data:
    """Return the evidence for each word's predicted label. The list is empty until the model has examples."""
    if not bench.model.stages:
        return {"words": []}
    explanation = bench.pipe.explain(bench.labeller.prepared(sentence.text))
    return {"words": [_word(bench, token) for token in explanation]}


def _word(bench: Workbench, token: TokenExplanation) -> Data:
    """Return one word's label, confidence, phrase counts, neighbours and rival label."""

    def public(label: str) -> str | None:
        return next(iter(bench.labeller.scheme.public([label])), None)

    def quoted(neighbours: list[Neighbour]) -> list:
        """Return [left context, word, right context, whether it is model-labelled] for the nearest."""
        return [[*context(one, WINDOW), one.by_teacher] for one in neighbours[:N_NEIGHBOURS] if one.words]

    outside = bench.labeller.scheme.background
    counts = token.phrase.counts if token.phrase else []
    rival = token.rival if token.rival and public(token.rival.label) != public(token.label) else None
    return {
        "phrase": token.phrase.text if token.phrase else token.text,
        "label": public(token.label),
        "confidence": percent(token.confidence) if bench.model.is_trained else None,
        "decision": DECISIONS.get(token.reason, ""),
        "counts": [
            [SOURCES[count.source], None if count.label == outside else count.label, count.count]
            for count in counts
        ],
        "neighbours": quoted(token.neighbours),
        "rival": rival and {"label": public(rival.label), "neighbours": quoted(rival.neighbours)[:1]},
    }


def effects(bench: Workbench) -> Data | None:
    """Report the unanswered sentences whose labels the last answer changed, or None if there is no answer.

    Only a sample is checked: sentences with the corrected words, and the top of the shortlist.
    """
    lesson = bench.last_lesson
    if lesson is None:
        return None
    words, spaces, _, _ = lesson.sentence.text
    names = {spelled(Text(words[start:end], spaces[start:end], b"")) for start, end, _ in lesson.corrected}
    share = N_MENTIONS // max(len(names), 1)
    mentions = (islice(bench.pool.find(name), share) for name in sorted(names))
    indices = dict.fromkeys(chain(*mentions, islice(bench.picker.shortlist, N_OTHERS)))
    keys = [bench.pool.keys[index] for index in indices]
    sentences = [bench.sentence(key) for key in keys if not bench.is_done(key)]
    texts = [sentence.text for sentence in sentences]
    changes = []
    for sentence, before, after in zip(
        sentences, _marks(bench, lesson.before, texts), _marks(bench, lesson.after, texts), strict=True
    ):
        if before != after:
            start, end, label = min(after - before or before - after)
            old = [mark.label for mark in before - after if mark.overlaps(Mark(start, end, label))]
            quote = sentence.text.words
            changes.append(
                {
                    "key": sentence.key,
                    "quote": [
                        "… " * (start > WINDOW) + " ".join(quote[max(start - WINDOW, 0) : start]),
                        " ".join(quote[start:end]),
                        " ".join(quote[end : end + WINDOW]) + " …" * (end + WINDOW < len(quote)),
                    ],
                    "was": old[0] if old else None,
                    "now": label if after - before else None,
                }
            )
    return {"checked": len(sentences), "changed": len(changes), "changes": changes[:N_CHANGES]}


def _marks(bench: Workbench, model: Model, texts: list[Text]) -> list[set[Mark]]:
    """Return the marks that the given model predicts for each text."""
    labels = guess(bench.pipe.holder.setup, model, texts).labels
    starts = [0, *accumulate(len(text.words) for text in texts)]
    return [set(bench.labeller.marks_of(labels[a:b])) for a, b in pairwise(starts)]
