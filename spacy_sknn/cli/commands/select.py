"""`sknn select`: choose the sentences that are most worth labelling."""

from argparse import Namespace

from spacy.language import Language

from ...bulk.stream import Task, warn_dropped
from ...formats import write_corpus
from ...formats.write.corpus import OUTPUT_SUFFIXES
from ...model.inspect.select import select
from ...pipeline.component import SkNN
from ...pipeline.lookup import load
from ...targets.registry import TARGETS
from ...web.pool import key_of
from ..components import only_component
from ..console import progress, say
from ..inputs import blank_pipeline, read_given_terms
from ..outputs import output_file, output_format, standard_output, write_text
from ..unlabelled import learn_new_terms, read_unlabelled


def run(args: Namespace) -> None:
    format = output_format(args, OUTPUT_SUFFIXES | {".txt": "text"}, "text")
    path = output_file(args, [*args.files, *(args.terms or ())])
    nlp, pipe = _pipeline(args)
    learn_new_terms(pipe, read_given_terms(args))
    pool = read_unlabelled(nlp, args)
    model = pipe.holder.model
    labelled = {key_of(example.text.words) for example in model.examples.sentences if example.text}
    indices = [index for key, index in pool.index_of.items() if key not in labelled]
    texts = [pool.tokens(index) for index in progress(indices, "reading")]
    chosen = select(pipe.holder.setup, model, texts, args.limit)
    if not chosen:
        raise ValueError(f"{args.model} has learned all of these sentences already.")
    if len(chosen) < args.limit:
        say(f"There are only {len(chosen):,} to choose from.")
    if format == "text":
        write_text("\n".join(pool.entries[indices[i]].text for i in chosen), path)
        return
    docs = [texts[i].to_doc(nlp.vocab) for i in chosen]
    tagged = nlp.pipe(docs) if model.stages else docs
    options = Task(to=format, targets=[pipe.name]).writing(nlp)
    warn_dropped("Output", write_corpus(tagged, path or standard_output(), **options))


def _pipeline(args: Namespace) -> tuple[Language, SkNN]:
    """Load --model, or create an untrained pipeline, and return it with the component to choose for."""
    if args.model:
        nlp = load(args.model, with_examples=True)
    elif (target := args.target or "ner") in TARGETS:
        nlp = blank_pipeline(args.lang)
        nlp.add_pipe(f"sknn_{target}")
    else:
        raise ValueError(f"--target is one of {', '.join(TARGETS)}, and not {target!r}.")
    return nlp, only_component(nlp, args.model, args)
