"""`sknn evaluate`: score a pipeline on gold tokens or by characters, or end to end from raw text."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.attrs import IDX
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from spacy.training import Example

from ...bulk.stream import Item, tag_items
from ...doc.found import describe
from ...doc.metadata import link_like
from ...doc.pieces import add_cut
from ...doc.splitting import split_tokens
from ...formats import unannotated
from ...formats.text import size_problem
from ...pipeline.component import SkNN
from ...pipeline.tokenizer import Tokenizer
from ...tokenizing.reading import paragraphs
from ...tokenizing.scoring import score_documents
from ..components import for_corpus, labellers, load_components
from ..console import print_json, print_table, progress
from ..inputs import has_own_tokens, read_docs

N_CONFUSIONS = 10
RECALL_BIASES = (-0.5, -0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.5)
CONFIDENCES = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)

# Each metric's title, and the annotation that both sides need for it.
METRICS = {
    "tokens": ("Tokens", None),
    "sentences": ("Sentences", "SENT_START"),
    "words": ("Words", None),
    "upos": ("UPOS", "POS"),
    "xpos": ("XPOS", "TAG"),
    "ufeats": ("UFeats", "MORPH"),
    "lemmas": ("Lemmas", "LEMMA"),
    "uas": ("UAS", "DEP"),
    "las": ("LAS", "DEP"),
    "entities": ("Entities", "ENT_IOB"),
}

Pairs = Counter[tuple[str | None, str | None]]  # (gold, predicted). None: that side has no such unit.


def run(args: Namespace) -> None:
    """Print the scores, with a table by label and the commonest confusions."""
    nlp, pipes = load_components(args)
    docs = read_docs(args.files, nlp, args)
    # The usual scores take the tokens and sentences as given.
    scored = labellers(pipes)
    if args.end_to_end or not scored or (args.target and scored != pipes):
        if args.sweep:
            raise ValueError("--sweep is for the targets ner and spans, without --end-to-end.")
        _print_raw_scores(score_raw_text(nlp, docs), as_json=args.json)
        return
    pipes = for_corpus(scored, docs, args.files, chosen=bool(args.target))
    span_pipes = [pipe for pipe in pipes if pipe.target.marks_spans]
    if args.sweep and not span_pipes:
        raise ValueError("--sweep is for the targets ner and spans.")
    examples = tagged_examples(nlp, docs, pipes)
    scores = {pipe.name: pipe.score(examples) for pipe in pipes}
    pairs = {pipe.name: _count_pairs(pipe, examples) for pipe in pipes}
    sweeps = {
        pipe.name: {setting: _sweep(setting, nlp, pipe, examples, docs) for setting in args.sweep}
        for pipe in (span_pipes if args.sweep else ())
    }
    if args.json:
        per_label = {name: _per_label(own) for name, own in pairs.items()}
        confusions = {name: _confusions(own) for name, own in pairs.items()}
        tables = {"per_label": per_label, "confusions": confusions} | ({"sweeps": sweeps} if sweeps else {})
        print_json(merged(scores) | tables)
        return
    for i, pipe in enumerate(pipes):
        print("\n" * bool(i) + headline(pipe.name, scores[pipe.name]))
        if not pipe.target.pools_labels:  # There would be too many rows.
            _print_labels(pairs[pipe.name])
        _print_confusions(pairs[pipe.name], pipe.target.no_unit)
        for setting, rows in sweeps.get(pipe.name, {}).items():
            print()
            percentages = ((row["value"], *(100 * row[key] for key in "prf")) for row in rows)
            print_table((setting.upper(), "PRECISION", "RECALL", "F1"), percentages)


def tagged_examples(nlp: Language, docs: Sequence[Doc], pipes: list[SkNN]) -> list[Example]:
    """Tag what `sknn tag` would read of each gold Doc: its tokens and sentences, or else only its text.

    In that case both Docs are then cut into the same tokens, so that they are compared by characters.
    """
    items = []
    for doc in docs:
        for pipe in pipes:
            pipe.target.complete_reference(doc)
        if has_own_tokens(doc):
            items.append(Item(link_like(unannotated(doc, keep_sentences=True), doc), None, True))
        else:
            items.append(Item(doc.text, None))
    examples = []
    for gold, (found, _) in zip(docs, tag_items(nlp, progress(items, "tagging")), strict=True):
        reference = gold if has_own_tokens(gold) else gold.copy()
        if reference is not gold:
            _cut_like(reference, found)
            _cut_like(found, reference)
        examples.append(Example(found, reference))
    return examples


def _cut_like(doc: Doc, other: Doc) -> None:
    """Split the Doc's tokens wherever a token of the other starts inside them. Both have one text."""
    starts = doc.to_array(IDX).astype(np.int64)
    cuts: dict[int, tuple[int, ...]] = {}
    for offset in np.setdiff1d(other.to_array(IDX).astype(np.int64), starts).tolist():
        token = doc[int(starts.searchsorted(offset)) - 1]
        if offset < token.idx + len(token):
            add_cut(cuts, token.i, offset - token.idx)
    if cuts:
        split_tokens(doc, cuts)


def _sweep(
    setting: str, nlp: Language, pipe: SkNN, examples: Sequence[Example], docs: Sequence[Doc]
) -> list[dict[str, float]]:
    """Return precision, recall and F1 for each value of "recall_bias" or of the lowest "confidence"."""
    if setting == "confidence":
        return [_overall(value, _count_pairs(pipe, examples, value)) for value in CONFIDENCES]
    own = pipe.target.recall_bias
    rows = []
    for value in RECALL_BIASES:
        pipe.target.recall_bias = value
        rows.append(_overall(value, _count_pairs(pipe, tagged_examples(nlp, docs, [pipe]))))
    pipe.target.recall_bias = own
    return rows


def _overall(value: float, pairs: Pairs) -> dict[str, float]:
    """Return a row of a sweep, with the scores over all labels."""
    return {"value": value} | sum(_counts(pairs).values(), PRFScore()).to_dict()


def merged(scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Merge the components' scores, without those of sentence boundaries, which were given."""
    return {name: v for own in scores.values() for name, v in own.items() if not name.startswith("sents_")}


def headline(name: str, scores: dict[str, Any]) -> str:
    """Format a component's main scores as one line of percentages."""
    numbers = (f"{key} {100 * v:.2f}" for key, v in merged({name: scores}).items() if isinstance(v, float))
    return "  ".join([name, *numbers])


def _count_pairs(pipe: SkNN, examples: Sequence[Example], min_confidence: float = 0.0) -> Pairs:
    """Count the pairs of gold and predicted label over the target's units. Doubtful spans may be left out."""
    pairs: Pairs = Counter()
    target = pipe.target
    own = set(pipe.labels)
    for example in examples:
        reference = example.reference
        if not target.is_annotated(reference):
            continue
        if len(example.predicted) != len(reference):
            raise ValueError("the pipeline merges or splits tokens. Score it with spacy evaluate.")
        gold = target.units(reference)
        found = target.units(example.predicted)
        if min_confidence:
            found = {
                place: label
                for place, label in found.items()
                if describe(Span(example.predicted, *place, label)).reaches(min_confidence)
            }
        if target.extends:  # The other labels are the base's.
            gold = {place: label for place, label in gold.items() if label in own}
            found = {place: label for place, label in found.items() if label in own}
        pairs.update((label, found.get(place)) for place, label in gold.items())
        for (start, end), label in found.items():
            if (start, end) not in gold and target.is_judged(reference, start, end):
                pairs[None, label] += 1
    return pairs


def _counts(pairs: Pairs) -> dict[str, PRFScore]:
    """Return each label's true positives, false positives and false negatives."""
    counts = {label: PRFScore() for pair in pairs for label in pair if label}
    for (gold, found), n in pairs.items():
        if gold and gold == found:
            counts[gold].tp += n
            continue
        if gold:
            counts[gold].fn += n
        if found:
            counts[found].fp += n
    return counts


def _per_label(pairs: Pairs) -> dict[str, dict[str, Any]]:
    """Return each label's precision, recall, F1 and support, commonest label first."""
    rows = {label: s.to_dict() | {"support": s.tp + s.fn} for label, s in _counts(pairs).items()}
    return dict(sorted(rows.items(), key=lambda row: (-row[1]["support"], row[0])))


def _confusions(pairs: Pairs) -> list[dict[str, Any]]:
    """Return the pairs whose labels differ, commonest first."""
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


def score_raw_text(nlp: Language, docs: Sequence[Doc]) -> dict[str, PRFScore]:
    """Score the pipeline end to end, on each paragraph of the corpus as a string.

    A metric is left out unless both the gold and the prediction have its annotation.
    """
    parts = list(paragraphs(docs))
    for _, text in parts:
        if problem := size_problem(text, any_stretch=isinstance(nlp.tokenizer, Tokenizer)):
            raise ValueError(f"the corpus's raw text cannot be tagged: {problem}.")
    found = list(progress(nlp.pipe(text for _, text in parts), "tagging"))
    scores = score_documents(zip((gold for gold, _ in parts), found, strict=True))
    return {
        metric: scores[metric]
        for metric, (_, attribute) in METRICS.items()
        if attribute is None or (_has(docs, attribute) and _has(found, attribute))
    }


def _has(docs: Sequence[Doc], attribute: str) -> bool:
    """Return whether any Doc has the annotation. A Doc of one token is no evidence of sentence starts."""
    return any(doc.has_annotation(attribute) for doc in docs if len(doc) > 1 or attribute != "SENT_START")


def raw_headline(scores: dict[str, PRFScore]) -> str:
    """Format the end-to-end F1 scores as one line of percentages."""
    return "  ".join(["from raw text", *(f"{name} {100 * s.fscore:.2f}" for name, s in scores.items())])


def _print_raw_scores(scores: dict[str, PRFScore], *, as_json: bool) -> None:
    if as_json:
        print_json({metric: score.to_dict() for metric, score in scores.items()})
        return
    rows = (
        (METRICS[name][0], 100 * s.precision, 100 * s.recall, 100 * s.fscore) for name, s in scores.items()
    )
    print_table(("METRIC", "PRECISION", "RECALL", "F1"), rows)
