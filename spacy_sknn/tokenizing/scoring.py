"""Scores for Docs whose tokens and sentences may differ from the gold ones.

They are those of the CoNLL 2018 shared task on parsing from raw text, as UD's `udeval` computes them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from spacy.scorer import PRFScore
from spacy.tokens import Doc, Token

from .reading import surface

UNIVERSAL_FEATURES = {
    *("PronType", "NumType", "Poss", "Reflex", "Foreign", "Abbr", "Gender", "Animacy", "Number", "Case"),
    *("Definite", "Degree", "VerbForm", "Mood", "Tense", "Aspect", "Voice", "Evident", "Polarity"),
    *("Person", "Polite"),
}
ROOT = -1


class Word(NamedTuple):
    """A syntactic word, with its place in the text."""

    start: int  # Its token's characters, counted without whitespace.
    end: int
    in_multiword: bool
    form: str  # in lower case
    token: Token
    head: int  # a word's number, or ROOT


class Side(NamedTuple):
    """The gold or the predicted annotation of a text, by character offsets without whitespace."""

    words: list[Word]
    tokens: set[tuple[int, int]]
    sentences: set[tuple[int, int]]
    entities: set[tuple[int, int, str]]


@lru_cache(maxsize=1 << 14)
def _universal(features: str) -> frozenset[str]:
    """Return those of the morphological features that the shared task scores."""
    return frozenset(part for part in features.split("|") if part.partition("=")[0] in UNIVERSAL_FEATURES)


_SAME: dict[str, Callable[[Token, Token], bool]] = {
    "upos": lambda gold, found: gold.pos_ == found.pos_,
    "xpos": lambda gold, found: gold.tag_ == found.tag_,
    "ufeats": lambda gold, found: _universal(str(gold.morph)) == _universal(str(found.morph)),
    "lemmas": lambda gold, found: gold.lemma_ in ("", "_", found.lemma_),
}
METRICS = ("tokens", "sentences", "words", *_SAME, "uas", "las", "entities")


def _side(docs: Sequence[Doc]) -> Side:
    """Collect the words, tokens, sentences and entities of Docs that are one text."""
    words: list[Word] = []
    sentence_starts = []
    entities = set()
    offset = 0
    for doc in docs:
        tokens = surface(doc)[1]
        places = [token.first + i for token in tokens for i in range(len(token.forms))]
        numbers = {place: number for number, place in enumerate(places, len(words))}
        previous = -1
        for token in tokens:
            end = offset + len("".join(token.text.split()))
            if previous < 0 or any(doc[i].is_sent_start for i in range(previous + 1, token.first + 1)):
                sentence_starts.append(offset)
            for word, form in zip(doc[token.first :], token.forms, strict=False):
                head = ROOT if word.head == word else numbers.get(word.head.i, ROOT)
                spelling = form if len(token.forms) > 1 else "".join(form.split())
                words.append(Word(offset, end, len(token.forms) > 1, spelling.lower(), word, head))
            previous = token.first + len(token.forms) - 1
            offset = end
        for span in doc.ents:
            if own := [words[numbers[token.i]] for token in span if token.i in numbers]:
                entities.add((own[0].start, own[-1].end, span.label_))
    bounds = {(word.start, word.end) for word in words}
    return Side(words, bounds, set(pairwise([*sentence_starts, offset])), entities)


def _is_past(words: list[Word], i: int, end: int) -> bool:
    """Return whether word i lies beyond a multiword span that ends at the character `end`."""
    return i >= len(words) or (words[i].start >= end if words[i].in_multiword else words[i].end > end)


def _multiword_span(gold: list[Word], found: list[Word], i: int, j: int) -> tuple[range, range]:
    """Return the ranges of gold and of predicted words that overlap the multiword token at i or j."""
    end = gold[i].end if gold[i].in_multiword else found[j].end
    if gold[i].in_multiword:
        j += not found[j].in_multiword and found[j].start < gold[i].start
    else:
        i += gold[i].start < found[j].start
    first_gold = i
    first_found = j
    while not (_is_past(gold, i, end) and _is_past(found, j, end)):
        if i < len(gold) and (j >= len(found) or gold[i].start <= found[j].start):
            word = gold[i]
            i += 1
        else:
            word = found[j]
            j += 1
        end = max(end, word.end) if word.in_multiword else end
    return range(first_gold, i), range(first_found, j)


def _common_subsequence(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of indices of a longest common subsequence."""
    lengths = [[0] * (len(theirs) + 1) for _ in range(len(ours) + 1)]
    for i in reversed(range(len(ours))):
        for j in reversed(range(len(theirs))):
            matched = lengths[i + 1][j + 1] + 1 if ours[i] == theirs[j] else 0
            lengths[i][j] = max(matched, lengths[i + 1][j], lengths[i][j + 1])
    i = j = 0
    while i < len(ours) and j < len(theirs):
        if ours[i] == theirs[j]:
            yield i, j
            i += 1
            j += 1
        elif lengths[i][j] == lengths[i + 1][j]:
            i += 1
        else:
            j += 1


def _aligned(gold: list[Word], found: list[Word]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of gold and predicted words that match.

    They match by their offsets or, in and around multiword tokens, by their forms.
    """
    i = j = 0
    while i < len(gold) and j < len(found):
        if gold[i].in_multiword or found[j].in_multiword:
            ours, theirs = _multiword_span(gold, found, i, j)
            pairs = _common_subsequence([gold[k].form for k in ours], [found[k].form for k in theirs])
            yield from ((ours[a], theirs[b]) for a, b in pairs)
            i = ours.stop
            j = theirs.stop
        elif (gold[i].start, gold[i].end) == (found[j].start, found[j].end):
            yield i, j
            i += 1
            j += 1
        elif gold[i].start <= found[j].start:
            i += 1
        else:
            j += 1


def _relation(token: Token) -> str:
    """Return the token's dependency relation without its subtype."""
    return "root" if token.head == token else token.dep_.partition(":")[0]


def score_documents(pairs: Iterable[tuple[Sequence[Doc], Doc]]) -> dict[str, PRFScore]:
    """Return a score for each of METRICS. pairs: gold Docs, and the Doc that was made of their raw text."""
    scores = {metric: PRFScore() for metric in METRICS}
    for references, doc in pairs:
        gold = _side(references)
        found = _side([doc])
        for metric in "tokens", "sentences", "entities":
            scores[metric].score_set(getattr(found, metric), getattr(gold, metric))
        partners = {j: i for i, j in _aligned(gold.words, found.words)}
        matched = [(gold.words[i], found.words[j]) for j, i in partners.items()]
        partners[ROOT] = ROOT
        attached = [(a.token, b.token) for a, b in matched if a.head == partners.get(b.head)]
        n_right = {
            "words": len(matched),
            **{name: sum(same(a.token, b.token) for a, b in matched) for name, same in _SAME.items()},
            "uas": len(attached),
            "las": sum(_relation(a) == _relation(b) for a, b in attached),
        }
        for metric, n in n_right.items():
            scores[metric] += PRFScore(tp=n, fp=len(found.words) - n, fn=len(gold.words) - n)
    return scores
