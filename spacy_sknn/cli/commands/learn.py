"""`sknn learn`: teach a saved pipeline, make it forget, change its labels, or refit it."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from spacy.language import Language

from ...model.examples import ExampleStore
from ...model.teach.merge import learn_from
from ...model.teach.revise import Revision
from ...pipeline.component import SkNN
from ...pipeline.holder import errors_named
from ...pipeline.io import own_parts, write, write_components
from ...pipeline.lookup import locate, target_names
from ...storage.examples_corpus import FIELDS, is_examples_file
from ...storage.examples_file import path_beside
from ...storage.examples_stores import read_stores
from ..components import for_corpus, for_terms, load_components
from ..console import say
from ..inputs import attach_corpus, read_docs, read_given_terms
from ..outputs import announce_examples, folder_lock, output_folder
from ..teaching import learn_new_terms, report_disagreements

MAX_LISTED = 10  # The most new labels that the report names.


def run(args: Namespace) -> None:
    if not (args.files or args.terms or args.forget or args.refit or args.rename or args.remove_label):
        raise ValueError(
            "there is nothing to do. Give annotated files, --terms, --forget, --rename, --remove-label or "
            "--refit."
        )
    source = locate(args.model)
    in_place = args.output is None or Path(args.output).expanduser().resolve() == Path(source).resolve()
    if in_place and not isinstance(source, Path):
        raise ValueError(f"{args.model} is an installed package. Give --output a folder for the taught copy.")
    inputs = [*args.files, *(args.terms or ()), *(args.corpus or ())]
    folder = Path(source).resolve() if in_place else output_folder(args, inputs)
    with folder_lock(folder):
        had_examples = path_beside(folder).exists()
        nlp, pipes = load_components(args, with_examples=True)
        before = {pipe: pipe.holder.model for pipe in own_parts(nlp).values()}
        taught, done, lines = _teach(nlp, pipes, args)
        nlp("A test.")  # A component that reads one of these may refuse the change.
        if in_place:
            changed = [pipe for pipe in before if pipe in taught or pipe.holder.model is not before[pipe]]
            write_components(changed, folder)
        else:
            write(nlp, output_folder(args, inputs), replace_all=True)
    say(f"{f'Updated {args.model}' if in_place else f'Saved to {args.output}'}: {done}")
    if not had_examples:
        announce_examples(folder)
    for line in filter(None, lines):
        print(line)


def _teach(nlp: Language, pipes: list[SkNN], args: Namespace) -> tuple[list[SkNN], str, list[str]]:
    """Forget, relabel, learn and refit as the arguments say.

    Return the components that changed, a report for stderr, and a line for stdout for each range of new ids.
    """
    if args.forget and len(pipes) > 1 and not args.target:
        raise ValueError("each target numbers its own examples, so --forget needs --target.")
    files = [file for file in args.files if not is_examples_file(file)]
    docs = read_docs(files, nlp, args) if files else []
    stores = {file: _stores_for(pipes, file) for file in filter(is_examples_file, args.files)}
    terms = read_given_terms(args)
    sentence_pipes = for_corpus(pipes, docs, files, chosen=bool(args.target)) if docs else []
    term_pipes = for_terms(pipes) if terms else []
    edits = _label_edits(pipes, args)
    wanted = {*sentence_pipes, *term_pipes, *chain(*stores.values()), *(pipe for pipe, _, _ in edits)}
    pipes = [pipe for pipe in pipes if pipe in wanted] or pipes
    corpus = read_docs(args.corpus, nlp, args) if args.corpus and args.refit else []
    if not corpus or args.forget:
        attach_corpus(nlp, pipes, args)

    lines = []
    notes = []
    n_sentences = len(docs)
    n_terms = 0
    for pipe in pipes:
        if args.forget:
            pipe.forget(chain.from_iterable(args.forget), refit=False)
        for old, new in (edit[1:] for edit in edits if edit[0] is pipe):
            pipe.rename_label(old, new, refit=False) if new else pipe.remove_label(old, refit=False)
        known = set(pipe.labels)
        if pipe in sentence_pipes:
            lines.append(_id_line(pipe, pipe.learn(docs, refit=False)))
        for file, store in ((file, some[pipe]) for file, some in stores.items() if pipe in some):
            ids = _learn_store(pipe, store, args.model, file)
            n_new_terms = len(pipe.holder.model.examples.terms.by_id.keys() & ids)
            n_terms += n_new_terms
            n_sentences = max(n_sentences, len(docs) + len(ids) - n_new_terms)
            lines.append(_id_line(pipe, ids))
        if pipe in term_pipes:
            ids = learn_new_terms(pipe, terms)
            n_terms += len(ids)
            lines.append(_id_line(pipe, ids))
        if not pipe.labels:
            raise ValueError(f"{pipe.name} would be left knowing nothing. Train a new pipeline instead.")
        if corpus:
            notes += _describe(pipe, pipe.revise(corpus))
        elif args.refit:
            pipe.refit()
        elif pipe.refit_if_stale():
            notes.append(f"{pipe.name} had changed enough to refit.")
        if added := sorted(set(pipe.labels) - known):
            more = " and more" * (len(added) > MAX_LISTED)
            notes.append(f"{pipe.name} has new labels: {', '.join(added[:MAX_LISTED])}{more}.")

    n_forgotten = len(set(chain.from_iterable(args.forget or ())))
    steps = {
        f"forgot {n_forgotten:,}": n_forgotten,
        **{f"renamed {old} to {new}" if new else f"removed {old}": True for _, old, new in edits},
        f"learned {n_sentences:,}": args.files,
        f"learned {n_terms:,} term{'s' * (n_terms != 1)}": terms or n_terms,
        "refitted": args.refit,
    }
    done = ", ".join(words for words, did in steps.items() if did)
    return pipes, " ".join([f"{done}.", *notes]), lines


def _label_edits(pipes: Sequence[SkNN], args: Namespace) -> list[tuple[SkNN, str, str | None]]:
    """Return the component, the old label and the new one, for each --remove-label and then each --rename."""
    labels = {pipe: set(pipe.labels) for pipe in pipes}
    # A morphologizer's labels contain "=", so each one is tried as the place where OLD ends.
    requests: list[list[tuple[str, str | None]]] = [[(label, None)] for label in args.remove_label]
    for text in args.rename:
        requests.append([(text[:i], text[i + 1 :]) for i in range(1, len(text) - 1)[::-1] if text[i] == "="])
        if not requests[-1]:
            raise ValueError(f"--rename takes OLD=NEW, not {text!r}.")
    edits = []
    merged = set()
    for readings in requests:
        found = [(pipe, old, new) for old, new in readings for pipe in pipes if old in labels[pipe]]
        if not found:
            known = ", ".join(sorted(set().union(*labels.values())))
            raise ValueError(f"there is no label {readings[-1][0]!r}. The labels are: {known:.400}.")
        pipe, old, new = found[0]
        if len(owners := [pipe for pipe in pipes if old in labels[pipe]]) > 1:
            raise ValueError(
                f"several targets have the label {old}. Give --target one of {target_names(owners)}."
            )
        if (pipe, old) in merged:
            raise ValueError(
                f"that would merge a label into {old}, and then rename both. To swap two labels, go through "
                "a new name: --rename A=NEW --rename B=A --rename NEW=B."
            )
        if new in labels[pipe]:
            merged.add((pipe, new))
        labels[pipe] = labels[pipe] - {old} | ({new} if new else set())
        edits.append((pipe, old, new))
    return edits


def _stores_for(pipes: Sequence[SkNN], file: str) -> dict[SkNN, ExampleStore]:
    """Return what an examples file has for each component: under its name, or else that of a like target."""
    stores = read_stores(file)
    by_field = {FIELDS.get(name.removeprefix("sknn_"), name): name for name in stores}
    names = {
        pipe: pipe.name if pipe.name in stores else by_field.get(FIELDS.get(pipe.target.name, ""))
        for pipe in pipes
    }
    if not any(names.values()):
        raise ValueError(f"{file} has examples for {', '.join(stores)}, and none for {target_names(pipes)}.")
    if others := [name for name in stores if name not in names.values()]:
        say(f"Leaving out the examples of {', '.join(others)} in {file}.")
    return {pipe: stores[name] for pipe, name in names.items() if name}


def _learn_store(pipe: SkNN, store: ExampleStore, model: str, file: str) -> list[int]:
    """Teach what only an examples file has, list any disagreements, and return the new ids."""
    with errors_named(pipe.name):
        report = pipe.holder.replace_reporting(partial(learn_from, pipe.holder.setup, theirs=store))
    report_disagreements(pipe.name, report, model, file, say)
    return report.added


def _id_line(pipe: SkNN, ids: list[int]) -> str:
    """Format the component's name and its range of new ids, or return "" if there are none."""
    return f"{pipe.name}\t{ids[0]}" + f"-{ids[-1]}" * (len(ids) > 1) if ids else ""


def _describe(pipe: SkNN, revision: Revision) -> list[str]:
    """Describe, in sentences, what an edited --corpus changed in the training set."""
    counts = {"relabelled": revision.relabelled, "added": revision.added, "removed": revision.removed}
    changes = ", ".join(f"{n:,} {verb}" for verb, n in counts.items() if n)
    notes = [f"Of {pipe.name}'s training sentences, --corpus has {changes}."] if changes else []
    if revision.unlisted:
        notes.append(f"{pipe.name} keeps {revision.unlisted:,} from other files; --forget removes them.")
    return notes
