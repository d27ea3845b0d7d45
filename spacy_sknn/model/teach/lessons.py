"""Learning lessons and forgetting examples, without training the metric again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from ...doc.tokens import Tokens
from ...errors import OptionError, Remedy
from ...features.inputs import Inputs
from ...features.word_vectors import WordVectors
from ...phrases.table import NO_MENTIONS, Mentions, join
from ...targets.base import FOREIGN
from ..decoder import DecoderInput
from ..examples import ExampleStore, State, StoredExample
from ..gold import Gold, check_size
from ..mentions import Bounds, by_example, mentions_of, outside, recount_lessons, recount_terms, taught_names
from ..model import Model, Setup, stage_inputs
from ..stage import Stage
from ..train.fit import RESTORE, is_orphaned, refit, untrained, with_phrases_only


def learn(setup: Setup, model: Model, gold: Gold) -> Model:
    """Add annotated sentences as lessons, with the next ids."""
    return add_lessons(setup, model, gold.examples("lesson", model.examples.next_id), gold)


def add_lessons(
    setup: Setup, model: Model, lessons: Sequence[StoredExample], gold: Gold | None = None
) -> Model:
    """Add lessons that have their ids, and train the metric if there is none.

    Their mentions are worked out here, unless they have them.
    gold: the same lessons, if they are at hand in that form.
    """
    if not lessons:
        return model
    gold = gold or Gold.of_examples(lessons, len(setup.target.schemes))
    is_trained = model.is_trained
    if not model.stages:
        model = untrained(setup.target, model.examples)
    cut = gold.cut(setup.target.schemes[0], model.features.segmentation)
    inputs = model.features.of_texts(cut.texts, cut.tokens, setup.context, held_out=False)
    if lessons[0].mentions is None:
        mentions = [
            by_example(_taught_phrases(setup, stage, index, gold, cut, inputs), gold.tokens.starts)
            for index, stage in enumerate(model.stages)
        ]
        by_lesson = zip(*mentions, strict=True)
        lessons = [lesson._replace(mentions=own) for lesson, own in zip(lessons, by_lesson, strict=True)]
    model = _store_lessons(model, lessons, cut, inputs)
    return model if is_trained else refit(setup, model, lambda _: None)


def with_word_vectors(model: Model, word_vectors: WordVectors) -> Model:
    """Return the model with these word vectors, which take effect at its next fit or refit."""
    return replace(model, examples=replace(model.examples, word_vectors=word_vectors))


def _taught_phrases(
    setup: Setup, stage: Stage, index: int, gold: Gold, cut: Gold, inputs: Inputs
) -> Mentions:
    """Return the lessons' mentions. They are tagged first, to tell corrections from confirmations.

    cut: the same lessons as the metric sees them, which `inputs` is for.
    """
    scheme = stage.scheme
    tokens = cut.tokens
    if "phrases" not in scheme.priors:
        return NO_MENTIONS
    inputs = stage_inputs(inputs, scheme, index, gold.labels[0])
    found = [FOREIGN] * len(tokens)
    if stage.living_names:
        found = stage.decoder.decode(DecoderInput.of(tokens, inputs), setup.settings).labels
    owners = tokens.owners
    wrong = np.zeros(len(gold.tokens), bool)
    wrong[owners[[a != b for a, b in zip(found, cut.labels[index], strict=True)]]] = True
    predicted = scheme.units(found) if scheme.background else ()
    spans = {(int(owners[start]), int(owners[end - 1]) + 1) for start, end, _ in predicted}
    if setup.target.extends:
        spans.update(_earlier_entities(setup, stage, gold))
    return mentions_of(scheme, gold, index, wrong, outside(scheme, gold.labels[index], sorted(spans)))


def _earlier_entities(setup: Setup, stage: Stage, gold: Gold) -> Bounds:
    """Return the bounds of the entities that earlier components find in the lessons.

    A lesson that marks only our own types is skipped, since it has merely left theirs unlabelled.
    """
    nlp = setup.context.nlp
    earlier = {name: pipe for name, pipe in setup.context.earlier().items() if name not in nlp.disabled}
    theirs = {label for name, pipe in earlier.items() for label in getattr(pipe, "labels", ())}
    spans = []
    starts = gold.tokens.starts.tolist()
    for text, start, end in zip(gold.texts, starts, starts[1:], strict=False):
        types = stage.scheme.public(filter(None, gold.labels[0][start:end]))
        if types and types.isdisjoint(theirs):
            continue
        doc = text.to_doc(nlp.vocab)
        for pipe in earlier.values():
            doc = pipe(doc)
        words = Tokens.of_docs([doc]).kept
        if len(words) == end - start:
            spans += [
                tuple((start + words.searchsorted([span.start, span.end])).tolist()) for span in doc.ents
            ]
    return spans


def _store_lessons(model: Model, lessons: Sequence[StoredExample], gold: Gold, inputs: Inputs) -> Model:
    """Add the lessons' tokens and phrases to each stage, and hide the tokens that they override."""
    examples = model.examples.updated(lessons)
    digests = {lesson.digest for lesson in lessons}
    is_repeat = any(len(examples.lessons.by_digest[digest]) > 1 for digest in digests)
    stages = []
    for index, (stage, labels) in enumerate(zip(model.stages, gold.labels, strict=True)):
        names = {label for label in set(labels) if label}
        check_size(len(stage.scheme.complete(names).union(stage.names)) - 1, len(stage.memory) + len(labels))
        stage = stage.with_names(names)
        own = stage_inputs(inputs, stage.scheme, index, gold.labels[0])
        records = stage.records(own, labels, gold.tokens, [lesson.id for lesson in lessons])
        memory = stage.memory.added(records, len(stage.names))
        memory = memory.hiding(examples.hidden(digests, stage.scheme, index))
        if is_repeat:
            phrases = recount_lessons(stage.phrases, examples, stage.scheme, index)
        else:
            mentions = join([lesson.mentions[index] for lesson in lessons if lesson.mentions])
            phrases = replace(stage.phrases, lessons=stage.phrases.lessons.added(mentions))
        stages.append(replace(stage, memory=memory, phrases=phrases))
    return replace(model, examples=examples, stages=stages)


def checked_ids(model: Model, ids: Iterable[Any]) -> list[int]:
    """Return the distinct ids, and raise ValueError at the first unknown one."""
    checked = {}
    for i in ids:
        if not (type(i) is int or isinstance(i, np.integer)) or int(i) not in model.examples:
            raise ValueError(f"it holds no example with the id {i!r}. Use the ids that learn returned.")
        checked[int(i)] = True
    return list(checked)


def needs_refit_to_forget(model: Model, ids: Sequence[int]) -> bool:
    """Return whether only a refit can find these examples' tokens, and it would lose nothing."""
    return any(model.examples[i].state is State.UNPAIRED for i in ids) and model.can_refit_whole


def _check_forgettable(examples: Sequence[StoredExample]) -> None:
    for example in examples:
        if example.state.is_detached:
            raise OptionError(
                f"forgetting needs the text of example {example.id}, and a pipeline holds none. ", RESTORE
            )
        if not example.state.can_forget:
            raise OptionError(
                f"it cannot tell which stored tokens belong to example {example.id}, whose features differ "
                "from those in training. A refit settles that, and needs the whole corpus: ",
                Remedy(
                    "attach it, call refit(), then forget.",
                    "give it with --refit --corpus FILE, then forget.",
                ),
            )


def forget(model: Model, ids: Sequence[int], *, for_good: bool = True) -> Model:
    """Remove the examples, with their stored tokens and phrases. for_good: see `ExampleStore.without`."""
    if not ids:
        return model
    gone = [model.examples[example_id] for example_id in ids]
    _check_forgettable(gone)
    examples = model.examples.without(ids, for_good=for_good)
    stages = [_stage_without(model, index, gone, examples) for index in range(len(model.stages))]
    left = replace(model, examples=examples, stages=stages)
    if stages and not is_orphaned(left) and all(stage.memory.stores.sizes.any() for stage in stages):
        return left
    return with_phrases_only(left, examples)


def _stage_without(model: Model, index: int, gone: Sequence[StoredExample], left: ExampleStore) -> Stage:
    """Return a stage without the examples that are `gone`, and without any label that only they had."""
    stage = model.stages[index]
    scheme = stage.scheme
    memory = stage.memory
    phrases = stage.phrases
    kinds = {example.kind for example in gone}
    if sentences := [example for example in gone if example.kind != "term"]:
        memory = memory.without([example.id for example in sentences], model.first_late_id)
        memory = memory.hiding(left.hidden({example.digest for example in sentences}, scheme, index))
    if readable := [each for each in gone if each.text and (each.kind == "corpus" or each.is_settled)]:
        gold = Gold.of_examples(readable, len(model.stages))
        mentions = mentions_of(scheme, gold, index, with_nesting=False)
        phrases = replace(phrases, corpus=phrases.corpus.removed(mentions))
    if "lesson" in kinds:
        phrases = recount_lessons(phrases, left, scheme, index)
    if "term" in kinds and len(phrases.terms):
        digests = {example.digest for example in gone if example.kind == "term"}
        terms = recount_terms(phrases.terms, model.examples.terms, left.terms, digests, scheme)
        phrases = replace(phrases, terms=terms)
    return replace(stage, memory=memory, phrases=phrases).with_only(taught_names(left, phrases, index))


def new_examples(model: Model, gold: Gold) -> Gold:
    """Return the examples that would change the model, so that a second pass over a batch adds nothing."""
    new = []
    later = set()
    for example in reversed(gold.examples("lesson", 0)):
        sequences = example.labels
        assert sequences
        # A later example that labels the same words wins, also when the model has it already.
        place = example.digest, tuple(label is None for labels in sequences for label in labels)
        if any(sequences[0]) and place not in later and not _holds(model, example):
            new.append(example)
        later.add(place)
    new.reverse()
    return replace(Gold.of_examples(new, len(gold.labels)), origins=[example.origin for example in new])


def _holds(model: Model, example: StoredExample) -> bool:
    """Return whether these labels for these words are in force already."""
    examples = model.examples
    for copy in examples.copies(example.digest):
        if copy.text and not set(example.links) <= set(copy.links):
            continue
        if copy.labels is None:
            if copy.checksum == example.checksum and example.digest not in examples.lessons.by_digest:
                return True
        elif all(
            wanted in (None, held)
            for index, (scheme, labels) in enumerate(
                zip(model.target.schemes, example.labels or (), strict=True)
            )
            for wanted, held in zip_longest(labels, examples.labels_in_force([copy], scheme, index))
        ):
            return True
    return False
