"""Terms: phrases with a label, and without a sentence."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...doc.tokens import Text
from ...phrases.keys import MAX_WORDS, phrase_keys, spell
from ...targets.base import Target
from ..examples import Origin, StoredExample
from ..gold import check_size
from ..mentions import count_terms
from ..model import Model
from ..train.fit import untrained

MAX_TERMS = 5_000_000
_PIECE = re.compile(r"\w+|[^\w\s]")  # A tokenizer may make a token of each.


def learn_terms(model: Model, terms: Iterable[Mapping[str, Any]]) -> Model:
    """The terms get the next ids."""
    if isinstance(terms, Mapping | str) or not isinstance(terms, Iterable):
        raise ValueError('it takes a list of terms, each like {"label": "DRUG", "pattern": "folic acid"}.')
    checked = []
    for term in terms:
        checked.append(_check(term, model.target))
        if len(model.examples.terms) + len(checked) > MAX_TERMS:
            raise ValueError(f"there are more than {MAX_TERMS:,} terms, which is the limit.")
    if not checked:
        return model
    rows = np.arange(len(checked), dtype=np.int32)
    keys, lengths = phrase_keys(spell([pattern for pattern, _, _ in checked]), rows, rows, rows + 1)
    ids = range(model.examples.next_id, model.examples.next_id + len(checked))
    examples = [
        StoredExample(example_id, "term", key, 0, ((label,),), Text((pattern,), b"\0", b"\1"), origin)
        for example_id, key, (pattern, label, origin) in zip(ids, keys.tolist(), checked, strict=True)
    ]
    return with_terms(
        model if model.stages else untrained(model.target, model.examples), examples, int(lengths.max())
    )


def with_terms(model: Model, terms: Sequence[StoredExample], longest: int) -> Model:
    """longest: the most characters in any of them."""
    examples = model.examples.updated(terms)
    *earlier, stage = model.stages
    longest = max(longest, stage.phrases.terms.longest)
    table = count_terms(examples.terms, stage.scheme, longest)
    check_size(len(stage.scheme.complete(table.names).union(stage.names)) - 1, 0)
    stage = replace(stage, phrases=replace(stage.phrases, terms=table)).with_names(set(table.names))
    return replace(model, examples=examples, stages=[*earlier, stage])


def _check(term: Mapping[str, Any], target: Target) -> tuple[str, str, Origin | None]:
    """Its pattern, its label as the last scheme has it, and where it was read from."""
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
