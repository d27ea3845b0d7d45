"""The change from a fast model to one on a transformer, for the page, and back by distillation."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import spacy

from ..features.sources.encoder import encoder_in
from ..features.sources.subwords import Subwords
from ..model.gold import Gold
from ..model.model import Model
from ..model.raw.distant import count_terms
from ..model.raw.teacher import Teacher, label_sample
from ..model.sample import Sample
from ..model.teach.revise import start_anew
from ..model.train.fit import refit
from ..pipeline.component import SkNN
from .picker import Picker

Specs = Sequence[dict[str, Any]]


def on_transformer(pipe: SkNN, model: str) -> SkNN:
    """Replace the component by one that has the same examples, and reads this Hugging Face model.

    The model's word pieces go, as `distil` brings them back, and so does any other such model.
    """
    pieces = {"name": "subwords", "model": model}
    kept = [spec for spec in pipe.settings.features if spec["name"] != "encoder" and spec != pieces]
    return _with_features(pipe, [*kept, {"name": "encoder", "model": model}], None)


def distil(pipe: SkNN, picker: Picker, n_tokens: int) -> SkNN:
    """Replace a component that reads a transformer by a fast one, for which the transformer labels the pool.

    n_tokens: about how many it labels.
    """
    specs = pipe.settings.features
    encoder = encoder_in(specs)
    assert encoder is not None
    teacher = Teacher(spacy.blank("xx"), [spec for spec in specs if spec["name"] == "encoder"], size=n_tokens)
    kept = [spec for spec in specs if spec["name"] != "encoder"]
    pieces = {"name": "subwords", "model": encoder.model}
    try:
        Subwords(encoder.model).bind(pipe.holder.setup.context)
        kept += [] if pieces in kept else [pieces]
    except ValueError:
        warnings.warn(f"The word pieces of {encoder.model} cannot be read, and are left out.", stacklevel=2)
    return _with_features(pipe, kept or [{"name": "lexical"}], _labelled_sample(pipe, picker, teacher))


def _labelled_sample(pipe: SkNN, picker: Picker, teacher: Teacher) -> Sample | None:
    """Let the teacher label unanswered sentences. Return None if there are none, or nothing to find."""
    model = pipe.holder.model
    examples = model.examples
    scheme = pipe.target.schemes[0]
    sentences = [example for example in examples.sentences if example.text]
    gold = Gold(Gold.of_examples(sentences, 1).texts, [examples.labels_in_force(sentences, scheme, 0)])
    sample = Sample(picker.sample(teacher.n_candidates(model)), term_counts=count_terms(model) or None)
    if not sample.texts or not (sample.uses_terms or any(scheme.units(gold.labels[0]))):
        return None
    with pipe.holder.progress_bar("labelling your texts") as progress:
        return label_sample(teacher, pipe.holder.setup, model, gold, sample, examples.word_vectors, progress)


def _with_features(pipe: SkNN, specs: Specs, sample: Sample | None) -> SkNN:
    """Replace the component by one with these features, trained on the same examples and on the sample."""
    nlp = pipe.holder.setup.context.nlp
    config: dict[str, Any] = dict(nlp.get_pipe_config(pipe.name), features=list(specs))
    new: Any = nlp.replace_pipe(pipe.name, config.pop("factory"), config=config)
    old = replace(pipe.holder.model, target=new.target)

    def step(blank: Model) -> Model:
        if not old.stages:
            return replace(blank, examples=old.examples)
        with new.holder.progress_bar("training") as progress:
            return refit(new.holder.setup, start_anew(old, sample), progress)

    new.holder.replace(step)
    new.holder.versions = pipe.holder.versions
    return new  # type: ignore[no-any-return]
