"""Terms: phrases with a label and perhaps an entity id, and without a sentence."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from sys import intern
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from ... import tuning
from ...doc.metadata import Origin
from ...linking.names import Link
from ...phrases.keys import CASE_MASK, MAX_WORDS, string_keys, unaccented, visible
from ...phrases.patterns import is_too_long, spell_token_pattern
from ...phrases.table import LABEL_MASK
from ...targets.base import Target
from ..examples import StoredExample, term_text
from ..gold import check_size
from ..mentions import recount_terms
from ..model import Model
from ..train.fit import untrained

MAX_TERMS = 5_000_000
_LIKE = '{"label": "DRUG", "pattern": "folic acid"}'


class Term(NamedTuple):
    """A term that has been validated."""

    pattern: str
    label: str  # As the last scheme spells it.
    entity_id: str
    case_sensitive: bool | None
    origin: Origin | None


def check_terms(given: Iterable[Mapping[str, Any]], target: Target) -> tuple[list[Term], str]:
    """Validate the user's terms. Return them, and a sentence on any that are left out."""
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        raise ValueError(f"it takes a list of terms, each like {_LIKE}.")
    terms = []
    skipped = []
    locate = cache(_absolute)
    for fields in given:
        term = _check(fields, target, locate)
        if visible(term.pattern).strip() and not is_too_long(term.pattern):
            terms.append(term)
        else:
            skipped.append(term.pattern)
        _check_number(len(terms))
    if not skipped:
        return terms, ""
    return terms, (
        f"skipped {len(skipped):,} of {len(terms) + len(skipped):,} terms, which are empty or have more than "
        f"{MAX_WORDS} words and marks. The first is {skipped[0]!r:.80}."
    )


def _check_number(n_terms: int) -> None:
    if n_terms > MAX_TERMS:
        raise ValueError(f"there are more than {MAX_TERMS:,} terms, which is the limit.")


def _absolute(name: str) -> str:
    """Return the absolute path of a file, by which it is known if it is given again. A stream has none."""
    return os.path.realpath(name) if os.path.isfile(name) else name


def _check(term: Mapping[str, Any], target: Target, locate: Callable[[str], str]) -> Term:
    """Validate one term. locate: gives the path of the file that its source names."""
    if not isinstance(term, dict | Mapping):
        raise ValueError(f"a term is like {_LIKE}, and not {term!r:.80}.")
    pattern = term.get("pattern")
    label = term.get("label")
    case_sensitive = term.get("case_sensitive")
    entity_id = term.get("id")
    if case_sensitive is not None and not isinstance(case_sensitive, bool):
        raise ValueError(f'a term\'s "case_sensitive" is true or false, not {case_sensitive!r:.80}.')
    if isinstance(pattern, list):
        pattern, is_spelled_exactly = spell_token_pattern(pattern)
        case_sensitive = is_spelled_exactly if case_sensitive is None else case_sensitive
    if not (isinstance(pattern, str) and isinstance(label, str) and label.strip()):
        raise ValueError(
            f'a term needs a "pattern" and a "label", both text, and {dict(term)!r:.80} has not.'
        )
    if not (entity_id is None or isinstance(entity_id, str | np.integer) or type(entity_id) is int):
        raise ValueError(f'a term\'s "id" is text or a whole number, not {entity_id!r:.80}.')
    label = intern(target.term_label(label.strip()))
    can_link = entity_id is not None and target.marks_spans and label != target.schemes[-1].background
    source = term.get("source")
    origin = Origin(source[0] and locate(source[0]), *source[1:]) if isinstance(source, tuple) else None
    return Term(pattern.strip(), label, str(entity_id).strip() if can_link else "", case_sensitive, origin)


def learn_terms(model: Model, terms: Sequence[Term]) -> Model:
    """Add validated terms with the next ids."""
    return add_terms(model, term_examples(terms, model.examples.next_id))


def term_examples(terms: Sequence[Term], first_id: int) -> list[StoredExample]:
    """Return a stored example for each validated term, with consecutive ids."""
    as_sequences = cache(lambda label: ((label,),))
    variants = _variant_keys(terms)
    return [
        StoredExample(
            first_id + i,
            "term",
            key,
            None,
            as_sequences(term.label),
            term_text(term.pattern),
            term.origin,
            links=(Link(0, 1, term.label, term.entity_id),) if term.entity_id else (),
            case_sensitive=term.case_sensitive,
            variants=variants.get(i, ()),
        )
        for i, (term, key) in enumerate(zip(terms, _keys(terms).tolist(), strict=True))
    ]


def _keys(terms: Sequence[Term]) -> np.ndarray:
    """Return the key under which each term is looked for.

    A short phrase needs the capitals that its key has. So the key of one whose case does not matter is in
    lower case. That of one like "pH" is exact, since an ordinary key shows only whether it starts with one.
    """
    keys, exact, lengths = string_keys([visible(term.pattern) for term in terms])
    is_exact = np.array([term.case_sensitive is True for term in terms], bool)
    for i in np.flatnonzero(lengths <= tuning.SHORT_NAME).tolist():
        pattern = terms[i].pattern
        if terms[i].case_sensitive is False:
            keys[i] &= ~CASE_MASK
        elif not keys[i] & CASE_MASK and pattern != pattern.lower():
            is_exact[i] = True
    return np.where(is_exact, exact, keys)


def _variant_keys(terms: Sequence[Term]) -> dict[int, tuple[int, ...]]:
    """Return, by place, the exact keys of a term in capitals that drop its accents, as in "ETATS-UNIS"."""
    places = []
    spellings = []
    for i, term in enumerate(terms):
        if term.pattern.isascii() or term.case_sensitive or len(term.pattern) <= tuning.SHORT_NAME:
            continue
        pattern = visible(term.pattern)
        if unaccented(pattern) != pattern:
            own_capitals = "".join(unaccented(letter) if letter.isupper() else letter for letter in pattern)
            forms = {pattern.upper(), unaccented(pattern).upper(), own_capitals}
            for form in sorted(form for form in forms if form.lower() != pattern.lower()):
                places.append(i)
                spellings.append(form)
    variants: dict[int, tuple[int, ...]] = {}
    for i, key in zip(places, string_keys(spellings).exact.tolist(), strict=True):
        variants[i] = (*variants.get(i, ()), key)
    return variants


def add_terms(model: Model, terms: Sequence[StoredExample]) -> Model:
    """Add terms that have their ids and their text."""
    if not terms:
        return model
    _check_number(len(model.examples.terms) + len(terms))
    if not model.stages:
        model = untrained(model.target, model.examples)
    patterns = [term.text.words[0] for term in terms if term.text]
    # A text may spell it at greater length: "ß" as "SS", or "½" as three characters.
    longest = max(len(normalize("NFKD", pattern).upper()) for pattern in patterns)
    examples = model.examples.updated(terms)
    *earlier, stage = model.stages
    digests = {term.digest for term in terms}
    table = recount_terms(
        stage.phrases.terms, model.examples.terms, examples.terms, digests, stage.scheme, longest
    )
    check_size(len(stage.scheme.complete(table.names).union(stage.names)) - 1, 0)
    stage = replace(stage, phrases=replace(stage.phrases, terms=table)).with_names(set(table.names))
    return replace(model, examples=examples, stages=[*earlier, stage])


def describe_ambiguous(model: Model, ids: Sequence[int]) -> str:
    """Return a sentence on those of these terms that have more than one label, or "" if none has."""
    table = model.stages[-1].phrases.terms if ids else None
    if table is None or not table.latest.any():
        return ""
    digests = set((table.keys[table.latest] & ~LABEL_MASK).tolist())
    terms = map(model.examples.terms.by_id.__getitem__, ids)
    patterns = {term.digest: term.text.words[0] for term in terms if term.digest in digests and term.text}
    if not patterns:
        return ""
    return (
        f"terms with more than one label: {len(patterns):,}, such as {next(iter(patterns.values()))!r:.80}. "
        "Context chooses between two labels that sentences have taught. Otherwise the first is used: forget "
        "it to use another."
    )
