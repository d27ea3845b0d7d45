"""`sknn learn`."""

from argparse import Namespace
from itertools import chain
from pathlib import Path

from spacy.language import Language

from ...model.teach.revise import Revision
from ...pipeline.component import SkNN
from ...pipeline.io import write, write_components
from ...pipeline.lookup import locate
from ...storage.examples_file import path_beside
from ..console import say
from ..inputs import Components, attach_corpus, load_ours, read_docs
from ..labels import addressed
from ..outputs import announce_examples, in_turn, output_folder
from ..terms import read_given_terms, term_takers

MAX_LISTED = 10  # labels


def run(args: Namespace) -> None:
    if not (args.files or args.terms or args.forget or args.refit):
        raise ValueError("there is nothing to do. Give annotated files, --terms, --forget or --refit.")
    source = locate(args.model)
    in_place = args.output is None or Path(args.output).expanduser().resolve() == Path(source).resolve()
    if in_place and not isinstance(source, Path):
        raise ValueError(f"{args.model} is an installed package. Give --output a folder for the taught copy.")
    inputs = [*args.files, *(args.terms or ()), *(args.corpus or ())]
    folder = Path(source).resolve() if in_place else output_folder(args, inputs)
    with in_turn(folder):
        had_examples = path_beside(folder).exists()
        nlp, ours = load_ours(args, with_examples=True)
        taught, done, lines = _teach(nlp, ours, args)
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


def _teach(nlp: Language, ours: Components, args: Namespace) -> tuple[list[SkNN], str, list[str]]:
    """The components that have changed, a report, and a line for each run of new ids."""
    if args.forget and len(ours) > 1 and not args.target:
        raise ValueError("each target numbers its own examples, so --forget needs --target.")
    docs = read_docs(args.files, nlp, args) if args.files else []
    terms = read_given_terms(args)
    pupils = addressed(ours, docs, args.files, chosen=bool(args.target)) if docs else []
    takers = term_takers(ours) if terms else []
    ours = [pair for pair in ours if pair in pupils + takers] or ours
    corpus = read_docs(args.corpus, nlp, args) if args.corpus and args.refit else []
    if not corpus or args.forget:
        attach_corpus(nlp, ours, args)

    lines = []
    notes = []
    for target, pipe in ours:
        known = set(pipe.labels)
        if args.forget:
            pipe.forget(chain.from_iterable(args.forget), refit=False)
        if (target, pipe) in pupils:
            lines.append(_line(pipe, pipe.learn(docs, refit=False)))
        if (target, pipe) in takers:
            lines.append(_line(pipe, pipe.learn_terms(terms)))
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
    return [pipe for _, pipe in ours], " ".join([f"{done}.", *notes]), lines


def _line(pipe: SkNN, ids: list[int]) -> str:
    return f"{pipe.name}\t{ids[0]}" + f"-{ids[-1]}" * (len(ids) > 1)


def _describe(pipe: SkNN, revision: Revision) -> list[str]:
    counts = {"relabelled": revision.relabelled, "added": revision.added, "removed": revision.removed}
    changes = ", ".join(f"{n:,} {verb}" for verb, n in counts.items() if n)
    notes = [f"Of {pipe.name}'s training sentences, --corpus has {changes}."] if changes else []
    if revision.unlisted:
        notes.append(f"{pipe.name} keeps {revision.unlisted:,} from other files; --forget removes them.")
    return notes
