"""Terms: phrases with a label, and without a sentence."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...doc.metadata import Origin
from ...doc.tokens import Text
from ...phrases.keys import MAX_WORDS, phrase_keys, spell
from ...targets.base import Target
from ..examples import StoredExample
from ..gold import check_size
from ..mentions import count_terms
from ..model import Model
from ..train.fit import untrained

MAX_TERMS = 5_000_000
_PIECE = re.compile(r"\w+|[^\w\s]")  # A tokenizer may make a token of each.


def learn_terms(model: Model, terms: Iterable[Mapping[str, Any]]) -> Model:
    """Validate terms as the user gives them, and add them with the next ids."""
    if isinstance(terms, Mapping | str) or not isinstance(terms, Iterable):
        raise ValueError('it takes a list of terms, each like {"label": "DRUG", "pattern": "folic acid"}.')
    checked = []
    for term in terms:
        checked.append(_check(term, model.target))
        if len(model.examples.terms) + len(checked) > MAX_TERMS:
            raise ValueError(f"there are more than {MAX_TERMS:,} terms, which is the limit.")
    keys, lengths = _keys([pattern for pattern, _, _ in checked])
    ids = range(model.examples.next_id, model.examples.next_id + len(checked))
    examples = [
        StoredExample(example_id, "term", key, None, ((label,),), Text((pattern,), b"\0", b"\1"), origin)
        for example_id, key, (pattern, label, origin) in zip(ids, keys.tolist(), checked, strict=True)
    ]
    return add_terms(model, examples, lengths)


def _keys(patterns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return each pattern's phrase key, and its length in characters."""
    rows = np.arange(len(patterns), dtype=np.int32)
    return phrase_keys(spell(patterns), rows, rows, rows + 1)


def add_terms(model: Model, terms: Sequence[StoredExample], lengths: np.ndarray | None = None) -> Model:
    """Add terms that have their ids and their text.

    lengths: those of their patterns, if they are at hand.
    """
    if not terms:
        return model
    if not model.stages:
        model = untrained(model.target, model.examples)
    if lengths is None:
        _, lengths = _keys([term.text.words[0] for term in terms if term.text])
    examples = model.examples.updated(terms)
    *earlier, stage = model.stages
    table = count_terms(examples.terms, stage.scheme, max(int(lengths.max()), stage.phrases.terms.longest))
    check_size(len(stage.scheme.complete(table.names).union(stage.names)) - 1, 0)
    stage = replace(stage, phrases=replace(stage.phrases, terms=table)).with_names(set(table.names))
    return replace(model, examples=examples, stages=[*earlier, stage])


def _check(term: Mapping[str, Any], target: Target) -> tuple[str, str, Origin | None]:
    """Validate a term, and return its pattern, its label as the last scheme spells it, and its origin."""
    if not isinstance(term, Mapping):
        raise ValueError(
            f'a term is like {{"label": "DRUG", "pattern": "folic acid"}}, and not {term!r:.80}.'
        )
    pattern = term.get("pattern")
    label = term.get("label")
    if isinstance(pattern, list):
        raise ValueError(
            f"the term {pattern!r:.80} is a token pattern, and terms are plain strings, found in any letter "
            "case. Give its words as one string, or use spaCy's entity_ruler."
        )
    if not all(isinstance(value, str) and value.strip() for value in (pattern, label)):
        raise ValueError(
            f'a term needs a "pattern" and a "label", both text, and {dict(term)!r:.80} has not.'
        )
    assert pattern and label
    if len(pattern) > MAX_WORDS and len(_PIECE.findall(pattern)) > MAX_WORDS:
        raise ValueError(
            f"the term {pattern!r:.80} has more than {MAX_WORDS} words and marks, which is the limit."
        )
    source = term.get("source")
    origin = Origin(*source) if isinstance(source, tuple) else None
    return pattern.strip(), target.term_label(label.strip()), origin
