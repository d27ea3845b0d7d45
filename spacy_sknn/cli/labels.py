"""What each target's annotation is, as labelled units that can be counted and compared."""

from collections.abc import Sequence

from spacy.tokens import Doc, Token

from ..pipeline.component import SkNN
from ..pipeline.lookup import spans_key
from ..targets.registry import TARGETS, TOKENIZER
from ..tokenizing.reading import records_spacing
from .console import say
from .inputs import Components
from .summary import advice

# The label of each (start, end). For the parser, that of each (word, head).
Units = dict[tuple[int, int], str]

SPAN_TARGETS = ("ner", "spans")
SPLITTING_TARGETS = (TOKENIZER, "senter")


def units(target: str, pipe: SkNN, doc: Doc) -> Units:
    if target in SPAN_TARGETS:
        spans = doc.spans.get(spans_key(pipe), doc.ents) if target == "spans" else doc.ents
        return {(span.start, span.end): span.label_ for span in spans}
    if target == "parser":
        return {(token.i, token.head.i): token.dep_ for token in doc if token.dep}
    return {(token.i, token.i + 1): label for token in doc if (label := _label(target, token))}


def _label(target: str, token: Token) -> str:
    if target == "morphologizer":
        return f"{token.pos_} {token.morph}".strip() if token.has_morph() else ""
    return {"tagger": token.tag_, "lemmatizer": token.lemma_}.get(target, token.pos_)


def is_annotated(target: str, pipe: SkNN, doc: Doc) -> bool:
    if target in SPAN_TARGETS:
        return doc.has_annotation("ENT_IOB") or (target == "spans" and spans_key(pipe) in doc.spans)
    return target == TOKENIZER or doc.has_annotation(TARGETS[target].attribute)


def labels_in(target: str, pipe: SkNN, docs: Sequence[Doc]) -> set[str]:
    return {label for doc in docs for label in units(target, pipe, doc).values()}


def annotated(ours: Components, docs: Sequence[Doc], files: Sequence[str], *, all_needed: bool) -> Components:
    """The components whose annotation the Docs have."""
    found = [(target, pipe) for target, pipe in ours if any(is_annotated(target, pipe, doc) for doc in docs)]
    if not found or (all_needed and found != ours):
        lacking = " or ".join(pipe.target.annotation for target, pipe in ours if (target, pipe) not in found)
        raise ValueError(f"there are no {lacking} in {', '.join(files)}. {advice(docs)}")
    return found


def _is_familiar(target: str, pipe: SkNN, docs: Sequence[Doc]) -> bool:
    return target in ("morphologizer", "lemmatizer") or bool(labels_in(target, pipe, docs) & set(pipe.labels))


def addressed(ours: Components, docs: Sequence[Doc], files: Sequence[str], *, chosen: bool) -> Components:
    """The trained components that the Docs are meant for, unless the user has `chosen` them.

    A column of UD tags sets `tag_` too, and chunks look like entities. So where the annotation would do
    for several, those that know none of its labels are left out.
    """
    found = annotated(ours, docs, files, all_needed=chosen)
    if not chosen:
        labellers = [(target, pipe) for target, pipe in found if target not in SPLITTING_TARGETS]
        familiar = [pair for pair in labellers if _is_familiar(*pair, docs)] or labellers
        # A column file says nothing of how raw text is split.
        if any(map(records_spacing, docs)) or all(target in SPLITTING_TARGETS for target, _ in ours):
            found = [pair for pair in found if pair in familiar or pair not in labellers]
        else:
            rest = [pair for pair in ours if pair[0] not in SPLITTING_TARGETS]
            found = familiar or annotated(rest, docs, files, all_needed=False)
    if others := [pipe.name for target, pipe in ours if (target, pipe) not in found]:
        say(f"Leaving out {', '.join(others)}, whose labels are not in {', '.join(files)}.")
    return found
