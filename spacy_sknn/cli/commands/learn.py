"""`sknn learn`: teach a saved pipeline, make it forget, or refit it."""

from argparse import Namespace
from itertools import chain
from pathlib import Path

from spacy.language import Language

from ...model.teach.revise import Revision
from ...pipeline.component import SkNN
from ...pipeline.io import write, write_components
from ...pipeline.lookup import locate
from ...storage.examples_file import path_beside
from ..components import for_corpus, for_terms, load_components
from ..console import say
from ..inputs import attach_corpus, read_docs, read_given_terms
from ..outputs import announce_examples, folder_lock, output_folder

MAX_LISTED = 10  # The most new labels that the report names.


def run(args: Namespace) -> None:
    if not (args.files or args.terms or args.forget or args.refit):
        raise ValueError("there is nothing to do. Give annotated files, --terms, --forget or --refit.")
    source = locate(args.model)
    in_place = args.output is None or Path(args.output).expanduser().resolve() == Path(source).resolve()
    if in_place and not isinstance(source, Path):
        raise ValueError(f"{args.model} is an installed package. Give --output a folder for the taught copy.")
    inputs = [*args.files, *(args.terms or ()), *(args.corpus or ())]
    folder = Path(source).resolve() if in_place else output_folder(args, inputs)
    with folder_lock(folder):
        had_examples = path_beside(folder).exists()
        nlp, pipes = load_components(args, with_examples=True)
        taught, done, lines = _teach(nlp, pipes, args)
        nlp("A test.")  # A component that reads one of these may refuse the change.
        if in_place:
            write_components(taught, folder)
        else:
            write(nlp, output_folder(args, inputs), replace_all=True)
    say(f"{f'Updated {args.model}' if in_place else f'Saved to {args.output}'}: {done}")
    if not had_examples:
        announce_examples(folder)
    for line in lines:
        print(line)


def _teach(nlp: Language, pipes: list[SkNN], args: Namespace) -> tuple[list[SkNN], str, list[str]]:
    """Forget, learn and refit as the arguments say.

    Return the components that changed, a report for stderr, and a line for stdout for each range of new ids.
    """
    if args.forget and len(pipes) > 1 and not args.target:
        raise ValueError("each target numbers its own examples, so --forget needs --target.")
    docs = read_docs(args.files, nlp, args) if args.files else []
    terms = read_given_terms(args)
    sentence_pipes = for_corpus(pipes, docs, args.files, chosen=bool(args.target)) if docs else []
    term_pipes = for_terms(pipes) if terms else []
    pipes = [pipe for pipe in pipes if pipe in sentence_pipes + term_pipes] or pipes
    corpus = read_docs(args.corpus, nlp, args) if args.corpus and args.refit else []
    if not corpus or args.forget:
        attach_corpus(nlp, pipes, args)

    lines = []
    notes = []
    for pipe in pipes:
        known = set(pipe.labels)
        if args.forget:
            pipe.forget(chain.from_iterable(args.forget), refit=False)
        if pipe in sentence_pipes:
            lines.append(_id_line(pipe, pipe.learn(docs, refit=False)))
        if pipe in term_pipes:
            lines.append(_id_line(pipe, pipe.learn_terms(terms)))
        if not pipe.labels:
            raise ValueError(f"{pipe.name} would be left knowing nothing. Train a new pipeline instead.")
        if corpus:
            notes += _describe(pipe, pipe.revise(corpus))
        elif args.refit:
            pipe.refit()
        elif pipe.refit_if_stale():
            notes.append(f"{pipe.name} had changed enough to refit.")
        if new := sorted(set(pipe.labels) - known):
            more = " and more" * (len(new) > MAX_LISTED)
            notes.append(f"{pipe.name} has new labels: {', '.join(new[:MAX_LISTED])}{more}.")

    n_forgotten = len(set(chain.from_iterable(args.forget or ())))
    steps = {
        f"forgot {n_forgotten:,}": n_forgotten,
        f"learned {len(docs):,}": docs,
        f"learned {len(terms):,} term{'s' * (len(terms) != 1)}": terms,
        "refitted": args.refit,
    }
    done = ", ".join(words for words, did in steps.items() if did)
    return pipes, " ".join([f"{done}.", *notes]), lines


def _id_line(pipe: SkNN, ids: list[int]) -> str:
    """Format the component's name and its range of new ids."""
    return f"{pipe.name}\t{ids[0]}" + f"-{ids[-1]}" * (len(ids) > 1)


def _describe(pipe: SkNN, revision: Revision) -> list[str]:
    """Describe, in sentences, what an edited --corpus changed in the training set."""
    counts = {"relabelled": revision.relabelled, "added": revision.added, "removed": revision.removed}
    changes = ", ".join(f"{n:,} {verb}" for verb, n in counts.items() if n)
    notes = [f"Of {pipe.name}'s training sentences, --corpus has {changes}."] if changes else []
    if revision.unlisted:
        notes.append(f"{pipe.name} keeps {revision.unlisted:,} from other files; --forget removes them.")
    return notes
