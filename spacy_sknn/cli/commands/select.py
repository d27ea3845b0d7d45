"""`sknn select`: choose the sentences that are most worth labelling."""

from argparse import Namespace

from spacy.language import Language
from spacy.tokens import Doc

from ...bulk.stream import Item, Task, tag_items, warn_dropped
from ...bulk.texts import spelling_exactly
from ...formats import write_corpus
from ...formats.records import Record
from ...formats.write.corpus import OUTPUT_SUFFIXES
from ...formats.write.jsonl import with_fields
from ...model.inspect.select import select
from ...pipeline.component import SkNN
from ...pipeline.lookup import load
from ...targets.registry import TARGETS
from ...web.pool import Entry, key_of
from ..components import only_component
from ..console import progress, say
from ..inputs import blank_pipeline, read_given_terms
from ..outputs import output_file, output_format, standard_output, write_text
from ..teaching import learn_new_terms
from ..unlabelled import read_unlabelled


def run(args: Namespace) -> None:
    format = output_format(args, OUTPUT_SUFFIXES | {".txt": "text"}, "text")
    path = output_file(args, [*args.files, *(args.terms or ())])
    nlp, pipe = _pipeline(args)
    writing = {} if format == "text" else Task(to=format, targets=[pipe.name]).writing(nlp)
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
    entries = [pool.entries[indices[i]] for i in chosen]
    if format == "text":
        write_text("\n".join(" ".join(entry.text.splitlines()) for entry in entries), path)
        return
    items = [_item(entry, texts[i].to_doc(nlp.vocab)) for entry, i in zip(entries, chosen, strict=True)]
    pairs = tag_items(nlp, items) if model.stages else [(item.text, item.origin) for item in items]
    warn_dropped("Output", write_corpus(pairs, path or standard_output(), **writing))


def _item(entry: Entry, doc: Doc) -> Item:
    """Pair a sentence with its record's id and fields, and with its offset in that record's text."""
    if entry.tokens is None:
        doc = spelling_exactly(doc, entry.text)
    fields = with_fields({"offset": entry.offset}, entry.record.fields, ["offset"])
    return Item(doc, Record(entry.record.id, doc.text, fields), entry.tokens is not None)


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
