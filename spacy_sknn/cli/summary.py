"""Summaries and checks of a corpus, which show the user whether it was read as intended."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from ..formats.text import size_problem
from ..targets.registry import TARGETS
from ..tokenizing.atoms import is_unspaced
from .console import say

MAX_SHOWN_TOKENS = 40
_N_TRAINING_LABELS = 12
_COMPARED_TOKENS = 5000
_MAX_UNLIKE_SHARE = 0.1

_TOKEN_LABELS: dict[str, Callable[[Token], str]] = {
    "parts of speech": lambda token: token.pos_,
    "tags": lambda token: token.tag_,
    "features": lambda token: str(token.morph),
    "relations": lambda token: token.dep_,
}
KINDS = ("entities", "spans", *_TOKEN_LABELS)  # The kinds of label, in order of preference for an example.
_TARGET_KINDS = {name: entry.label_kind for name, entry in TARGETS.items() if entry.label_kind}


def _spans(doc: Doc, kind: str) -> list[Span]:
    """Return the Doc's entities, or the spans of all its groups."""
    return list(doc.ents) if kind == "entities" else [span for group in doc.spans.values() for span in group]


def labels_of(doc: Doc, kind: str) -> list[str]:
    """Return the Doc's labels of one of the `KINDS`."""
    if kind in _TOKEN_LABELS:
        return [label for label in map(_TOKEN_LABELS[kind], doc) if label]
    return [span.label_ for span in _spans(doc, kind)]


def count_labels(docs: Iterable[Doc], kind: str) -> Counter[str]:
    return Counter(label for doc in docs for label in labels_of(doc, kind))


def listed(counts: Counter[str], limit: int) -> str:
    """Format the commonest labels with their counts."""
    shown = ", ".join(f"{label} {n:,}" for label, n in counts.most_common(limit))
    return shown + (f", and {len(counts) - limit:,} more" if len(counts) > limit else "")


def labelled_text(doc: Doc, kind: str | None) -> str:
    """Format an excerpt with its labels, as `[New York]LOC` or `runs/VERB`.

    `word?` has no entity label, not even O. A long Doc's excerpt starts near its first span.
    """
    words = [token.text for token in doc]
    first = 0
    if kind in _TOKEN_LABELS:
        words = [f"{token.text}/{_TOKEN_LABELS[kind](token) or '_'}" for token in doc]
    elif kind is not None:
        if kind == "entities":
            words = [token.text + "?" * (not token.ent_iob) for token in doc]
        spans = sorted(filter(len, _spans(doc, kind)), key=len)
        for span in spans:
            words[span.start] = f"[{words[span.start]}"
            words[span.end - 1] += f"]{span.label_}"
        if (start := min((span.start for span in spans), default=0)) > MAX_SHOWN_TOKENS // 2:
            first = min(start - MAX_SHOWN_TOKENS // 4, max(len(doc) - MAX_SHOWN_TOKENS, 0))
    stop = first + MAX_SHOWN_TOKENS
    shown = [words[token.i] for token in doc[first:stop] if not token.is_space]
    return "... " * (first > 0) + " ".join(shown) + " ..." * (stop < len(doc))


def _kind_for(target: str, docs: Sequence[Doc]) -> str:
    """Return the kind of label that the target learns from. Entities stand in for missing spans."""
    kind = _TARGET_KINDS[target]
    return "entities" if kind == "spans" and not any(doc.spans for doc in docs) else kind


def check_training_corpus(docs: Sequence[Doc], targets: Sequence[str], name: str) -> None:
    """Raise ValueError if a target that marks spans would learn only O."""
    for kind in {"entities", "spans"}.intersection(map(_TARGET_KINDS.get, targets)):
        if not any(doc.ents or _spans(doc, kind) for doc in docs):
            raise ValueError(
                f"there are no entities in {name}: no word has a label other than O. "
                "sknn inspect shows what was read, and --label-column chooses another column."
            )


def show_training_corpus(docs: Sequence[Doc], targets: Sequence[str]) -> None:
    """Print each target's label counts, and one labelled sentence."""
    kinds = list(dict.fromkeys(_kind_for(target, docs) for target in targets if target in _TARGET_KINDS))
    for kind in kinds:
        counts = count_labels(docs, kind)
        if kind == "spans":  # A reader makes a group only where spans overlap.
            counts += count_labels((doc for doc in docs if not doc.spans), "entities")
        if counts:
            say(f"{kind.capitalize()}: {listed(counts, _N_TRAINING_LABELS)}.")
    if not kinds:
        return
    kind = min(kinds, key=KINDS.index)
    if example := next((doc for doc in docs if labels_of(doc, kind)), None):
        say(f"For example: {labelled_text(example, kind)}")


def suggest_remedy(docs: Sequence[Doc]) -> str:
    """Suggest what to try when a corpus lacks a target's labels."""
    suited = [
        target
        for target, kind in _TARGET_KINDS.items()
        if kind not in ("tags", "spans") and any(labels_of(doc, kind) for doc in docs)
    ]
    look = "sknn inspect shows what was read, and --label-column chooses another column."
    if suited:
        return f"The labels there suit --target {', '.join(suited)}. {look}"
    if not (tags := count_labels(docs, "tags")):
        return look
    examples = ", ".join(repr(tag) for tag, _ in tags.most_common(3))
    if all(tag.isdecimal() for tag in tags):
        return f"The labels there are numbers, such as {examples}. Name them in order with --label-names."
    return (
        f"The labels there, such as {examples}, are read as tags. "
        f"If they are entity types, add --label-type entities. {look}"
    )


def warn_of_unlike_tokens(docs: Sequence[Doc], nlp: Language) -> None:
    """Warn if the tokenizer splits a sample of the corpus's text unlike the corpus does."""
    step = max(sum(map(len, docs)) // _COMPARED_TOKENS, 1)
    unlike: list[str] = []
    n_tokens = 0
    for doc in docs[::step]:
        tokens = list(doc[:_COMPARED_TOKENS])
        text, starts = _raw_text(tokens)
        if size_problem(text):
            continue
        made = {(token.idx, token.text) for token in nlp.tokenizer(text)}
        pairs = zip(starts, (token.text for token in tokens), strict=True)
        unlike += [word for start, word in pairs if (start, word) not in made and not word.isspace()]
        n_tokens += len(tokens)
    if len(unlike) > max(_MAX_UNLIKE_SHARE * n_tokens, 2):
        examples = ", ".join(repr(word) for word, _ in Counter(unlike).most_common(3))
        warnings.warn(
            f"{len(unlike) / n_tokens:.0%} of the corpus's tokens, such as {examples}, are not what the "
            f"tokenizer for {nlp.lang!r} makes, so raw text will be tagged less well than the corpus. "
            "Check --lang, or tag text that is split as the corpus is.",
            stacklevel=2,
        )


def _raw_text(tokens: list[Token]) -> tuple[str, list[int]]:
    """Join tokens into text, and return it with each token's offset.

    Spaces inside Chinese, Japanese or Thai text are dropped: a column file has them, and raw text does not.
    """
    parts = []
    starts = []
    length = 0
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        is_joined = following is not None and is_unspaced(token.text[-1]) and is_unspaced(following.text[0])
        parts.append(token.text if is_joined else token.text_with_ws)
        starts.append(length)
        length += len(parts[-1])
    return "".join(parts), starts
