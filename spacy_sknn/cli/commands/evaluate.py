"""`sknn evaluate`: score a pipeline on gold tokens, or end to end from raw text."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ...doc.metadata import link_like
from ...formats import unannotated
from ...formats.text import size_problem
from ...pipeline.component import SkNN
from ...pipeline.tokenizer import Tokenizer
from ...tokenizing.reading import paragraphs
from ...tokenizing.scoring import score_documents
from ..components import for_corpus, labellers, load_components
from ..console import print_json, print_table, progress
from ..inputs import read_docs

N_CONFUSIONS = 10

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
        _print_raw_scores(score_raw_text(nlp, docs), as_json=args.json)
        return
    pipes = for_corpus(scored, docs, args.files, chosen=bool(args.target))
    examples = examples_of(docs, pipes)
    tagged = nlp.pipe([example.predicted for example in examples])
    for example, doc in zip(examples, progress(tagged, "tagging"), strict=True):
        example.predicted = doc
    scores = {pipe.name: pipe.score(examples) for pipe in pipes}
    pairs = {pipe.name: _count_pairs(pipe, examples) for pipe in pipes}
    if args.json:
        per_label = {name: _per_label(own) for name, own in pairs.items()}
        confusions = {name: _confusions(own) for name, own in pairs.items()}
        print_json(merged(scores) | {"per_label": per_label, "confusions": confusions})
        return
    for i, pipe in enumerate(pipes):
        print("\n" * bool(i) + headline(pipe.name, scores[pipe.name]))
        if not pipe.target.pools_labels:  # There would be too many rows.
            _print_labels(pairs[pipe.name])
        _print_confusions(pairs[pipe.name], pipe.target.no_unit)


def examples_of(docs: Sequence[Doc], pipes: list[SkNN]) -> list[Example]:
    """Pair each gold Doc with a copy that has only its tokens and sentences, as `sknn tag` would read it."""
    for pipe in pipes:
        for doc in docs:
            pipe.target.complete_reference(doc)
    return [Example(link_like(unannotated(doc, keep_sentences=True), doc), doc) for doc in docs]


def merged(scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Merge the components' scores, without those of sentence boundaries, which were given."""
    return {name: v for own in scores.values() for name, v in own.items() if not name.startswith("sents_")}


def headline(name: str, scores: dict[str, Any]) -> str:
    """Format a component's main scores as one line of percentages."""
    numbers = (f"{key} {100 * v:.2f}" for key, v in merged({name: scores}).items() if isinstance(v, float))
    return "  ".join([name, *numbers])


def _count_pairs(pipe: SkNN, examples: Sequence[Example]) -> Pairs:
    """Count the pairs of gold and predicted label over the target's units."""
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
        if target.extends:  # The other labels are the base's.
            gold = {place: label for place, label in gold.items() if label in own}
            found = {place: label for place, label in found.items() if label in own}
        pairs.update((label, found.get(place)) for place, label in gold.items())
        for (start, end), label in found.items():
            if (start, end) not in gold and target.is_judged(reference, start, end):
                pairs[None, label] += 1
    return pairs


def _per_label(pairs: Pairs) -> dict[str, dict[str, Any]]:
    """Return each label's precision, recall, F1 and support, commonest label first."""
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
