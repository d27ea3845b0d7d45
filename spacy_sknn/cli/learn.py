"""`sknn learn`."""

import shutil
import tempfile
from argparse import Namespace
from itertools import chain, islice
from pathlib import Path

from ..bulk.pipelines import locate
from ..model.gold import MAX_TOKENS
from .console import say
from .inputs import Components, attach_corpus, load_ours, read_docs
from .labels import addressed


def run(args: Namespace) -> None:
    if not (args.files or args.forget or args.refit):
        raise ValueError("there is nothing to do. Give annotated files, --forget or --refit.")
    if not isinstance(folder := locate(args.model), Path):
        raise ValueError(f"{args.model} is an installed package, and learn changes only a pipeline's folder.")
    before = _stamps(folder)
    nlp, ours = load_ours(args)
    if args.forget and len(ours) > 1 and not args.target:
        raise ValueError("each target numbers its own examples, so --forget needs --target.")
    docs = read_docs(args.files, nlp, args) if args.files else []
    if docs:
        ours = addressed(ours, docs, args.files, chosen=bool(args.target))
    attach_corpus(nlp, ours, args)
    forgotten = list(islice(chain.from_iterable(args.forget or ()), MAX_TOKENS))
    lessons, notes = [], []
    for _, pipe in ours:
        known = set(pipe.labels)
        if forgotten:
            pipe.forget(forgotten)
        if docs:
            ids = pipe.learn(docs)
            lessons.append(f"{pipe.name}\t{ids[0]}" + f"-{ids[-1]}" * (len(ids) > 1))
        if not pipe.labels:
            raise ValueError(f"{pipe.name} would be left knowing nothing. Train a new pipeline instead.")
        if args.refit:
            pipe.refit()
        if new := sorted(set(pipe.labels) - known):
            notes.append(f"{pipe.name} has new labels: {', '.join(new[:10])}{' and more' * (len(new) > 10)}.")
    nlp("A test.")  # A component that reads one of these may refuse the change.
    _save(ours, folder, before)
    done = {
        f"forgot {len(set(forgotten)):,}": forgotten,
        f"learned {len(docs):,}": docs,
        "refitted": args.refit,
    }
    say(f"Updated {args.model}: {', '.join(words for words, did in done.items() if did)}. {' '.join(notes)}")
    for line in lessons:
        print(line)


def _stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    files = (file for file in folder.glob("*/model") if not file.parent.name.startswith("."))
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def _save(ours: Components, folder: Path, before: dict[Path, tuple[int, int]]) -> None:
    """Each component is one file. All are written before any is replaced.

    The rest of the folder stays as it is: the vocabulary would bring the lessons' words with it.
    """
    with tempfile.TemporaryDirectory(prefix=".sknn-", dir=folder) as scratch:
        for _, pipe in ours:
            pipe.to_disk(Path(scratch, pipe.name))
        moves = {draft: folder / draft.relative_to(scratch) for draft in Path(scratch).glob("*/*")}
        for draft, file in moves.items():
            shutil.copymode(file, draft)
        if _stamps(folder) != before:
            raise ValueError(f"another program has changed {folder} meanwhile, so nothing is saved. Repeat.")
        for draft, file in moves.items():
            draft.replace(file)
