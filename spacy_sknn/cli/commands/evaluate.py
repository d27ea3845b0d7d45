"""`sknn evaluate`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ...doc.metadata import link_like
from ...formats import unannotated
from ...pipeline.component import SkNN
from ...pipeline.lookup import spans_key
from ..console import print_json, print_table, progress
from ..end_to_end import report, score_raw_text
from ..inputs import Components, load_ours, read_docs
from ..labels import SPAN_TARGETS, SPLITTING_TARGETS, addressed, is_annotated, units

N_CONFUSIONS = 10

Pairs = Counter[tuple[str | None, str | None]]  # (gold, predicted). None: that side has no such unit.


def run(args: Namespace) -> None:
    nlp, ours = load_ours(args)
    docs = read_docs(args.files, nlp, args)
    # The usual scores take the tokens and sentences as given.
    labellers = [(target, pipe) for target, pipe in ours if target not in SPLITTING_TARGETS]
    if args.end_to_end or not labellers or (args.target and labellers != ours):
        report(score_raw_text(nlp, docs), as_json=args.json)
        return
    ours = addressed(labellers, docs, args.files, chosen=bool(args.target))
    examples = examples_of(docs, ours)
    tagged = nlp.pipe([example.predicted for example in examples])
    for example, doc in zip(examples, progress(tagged, "tagging"), strict=True):
        example.predicted = doc
    scores = {pipe.name: pipe.score(examples) for _, pipe in ours}
    pairs = {pipe.name: _pairs(target, pipe, examples) for target, pipe in ours}
    if args.json:
        per_label = {name: _per_label(own) for name, own in pairs.items()}
        confusions = {name: _confusions(own) for name, own in pairs.items()}
        print_json(merged(scores) | {"per_label": per_label, "confusions": confusions})
        return
    for i, (target, pipe) in enumerate(ours):
        print("\n" * bool(i) + headline(pipe.name, scores[pipe.name]))
        if target != "lemmatizer":  # Every lemma would have a row.
            _print_labels(pairs[pipe.name])
        _print_confusions(pairs[pipe.name], "(another head)" if target == "parser" else "(none)")


def examples_of(docs: Sequence[Doc], ours: Components) -> list[Example]:
    """The pipeline gets the gold tokens and sentences, as it does from `sknn tag`."""
    for key in (spans_key(pipe) for target, pipe in ours if target == "spans"):
        for doc in docs:
            if key not in doc.spans and doc.has_annotation("ENT_IOB"):
                doc.spans[key] = list(doc.ents)
    return [Example(link_like(unannotated(doc, keep_sentences=True), doc), doc) for doc in docs]


def merged(scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """All components' scores, but those of sentence boundaries, which the pipeline was given."""
    return {name: v for own in scores.values() for name, v in own.items() if not name.startswith("sents_")}


def headline(name: str, scores: dict[str, Any]) -> str:
    numbers = (f"{key} {100 * v:.2f}" for key, v in merged({name: scores}).items() if isinstance(v, float))
    return "  ".join([name, *numbers])


def _pairs(target: str, pipe: SkNN, examples: Sequence[Example]) -> Pairs:
    pairs: Pairs = Counter()
    own = set(pipe.labels)
    for example in examples:
        reference = example.reference
        if not is_annotated(target, pipe, reference):
            continue
        if len(example.predicted) != len(reference):
            raise ValueError("the pipeline merges or splits tokens. Score it with spacy evaluate.")
        gold = units(target, pipe, reference)
        found = units(target, pipe, example.predicted)
        if pipe.target.extends:  # The other labels are the base's.
            gold, found = (
                {at: label for at, label in side.items() if label in own} for side in (gold, found)
            )
        pairs.update((label, found.get(place)) for place, label in gold.items())
        for (start, end), label in found.items():
            if (start, end) not in gold and _is_judged(target, reference, start, end):
                pairs[None, label] += 1
    return pairs


def _is_judged(target: str, gold: Doc, start: int, end: int) -> bool:
    """Whether a unit that the gold lacks is wrong, and not merely on unlabelled words."""
    if target == "parser":
        return bool(gold[start].dep)
    return target in SPAN_TARGETS and (target == "spans" or all(token.ent_iob for token in gold[start:end]))


def _per_label(pairs: Pairs) -> dict[str, dict[str, Any]]:
    """The commonest label first."""
    counts = {label: PRFScore() for pair in pairs for label in pair if label}
    for (gold, found), n in pairs.items():
        if gold and gold == found:
            counts[gold].tp += n
            continue
        if gold:
            counts[gold].fn += n
        if found:
            counts[found].fp += n
    rows = {label: score.to_dict() | {"support": score.tp + score.fn} for label, score in counts.items()}
    return dict(sorted(rows.items(), key=lambda row: (-row[1]["support"], row[0])))


def _confusions(pairs: Pairs) -> list[dict[str, Any]]:
    return [{"gold": a, "predicted": b, "count": n} for (a, b), n in pairs.most_common() if a != b]


def _print_labels(pairs: Pairs) -> None:
    print()
    print_table(
        ("LABEL", "PRECISION", "RECALL", "F1", "SUPPORT"),
        ((label, *(100 * s[key] for key in "prf"), s["support"]) for label, s in _per_label(pairs).items()),
    )


def _print_confusions(pairs: Pairs, absent: str) -> None:
    if confusions := _confusions(pairs)[:N_CONFUSIONS]:
        print()
        rows = ((row["gold"] or absent, row["predicted"] or absent, row["count"]) for row in confusions)
        print_table(("GOLD", "PREDICTED", "COUNT"), rows)
