"""`sknn annotate`: serve the annotation page, and save what it teaches."""

import os
import sys
import webbrowser
from argparse import Namespace
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from spacy.language import Language

from ...bulk.stream import zone
from ...model.gold import read_gold
from ...pipeline.component import SkNN
from ...pipeline.io import locked, recover, write, write_components
from ...pipeline.lookup import load
from ...storage.examples_corpus import without_blanks
from ...storage.examples_file import path_beside
from ...web.background import Background, DevSet
from ...web.labelling import Labeller
from ...web.workbench import Workbench
from ..arguments.annotate import TARGETS
from ..components import EXTENDABLE, choose_features, only_component
from ..console import in_flags, say
from ..inputs import blank_pipeline, read_docs, read_given_terms
from ..outputs import announce_examples, check_writable, output_folder
from ..unlabelled import learn_new_terms, read_unlabelled


def run(args: Namespace) -> None:
    """Serve the page until Ctrl-C, and then refit and save."""
    if not (find_spec("flask") and find_spec("waitress")):
        raise ImportError('the page needs the extra "annotate". In a clone, run: pip install ".[annotate]"')
    from ...web.server import listen, serving

    def refuse() -> NoReturn:
        raise ValueError(
            f"another program, such as sknn annotate, is changing {args.output}. Use its page, or stop it."
        )

    folder = Path(args.output).expanduser().resolve()
    check_writable(folder)
    # The lock is held to the end, or a save from here would undo another program's lessons.
    with locked(folder, refuse), listen(args.port) as listener:
        background = prepare(folder, args)
        # SIGTERM raises SystemExit. If the process is killed instead, the journal keeps the answers.
        with suppress(KeyboardInterrupt, SystemExit), serving(background, listener) as address:
            background.start()
            say("Open this address in a browser. Ctrl-C stops, and the same command resumes.")
            print(address, flush=True)
            if not args.no_browser and _has_screen():
                webbrowser.open(address)
            background.keep_saving()
        say("Training one last time, with the unlabelled text. Your answers are safe if you stop this too.")
        background.finish()
    n = sum(answer.status == "accepted" for answer in background.bench.answers.values())
    say(f"Saved to {args.output}, with {n:,} answer{'s' * (n != 1)}.")


def _has_screen() -> bool:
    """Return whether there is a display. Without one, `webbrowser` would start a text browser here."""
    has_display = sys.platform in ("win32", "darwin") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(has_display) and sys.stdout.isatty()


def prepare(folder: Path, args: Namespace) -> Background:
    """Load or create the pipeline, and read the inputs. Nothing is written until all of them are read."""
    recover(folder)
    is_new = not (folder / "config.cfg").is_file()
    had_examples = path_beside(folder).exists()
    if is_new:
        output_folder(Namespace(output=args.output, force=False), ())
    nlp, pipe = _new_pipeline(args) if is_new else _saved_pipeline(args)
    labeller = Labeller(nlp, pipe)
    names = [name for some in args.labels or () for name in some.split(",") if name.strip()]
    labels = list(map(labeller.check_label, names)) or pipe.target.standard_labels
    learn_new_terms(pipe, read_given_terms(args))
    with zone(nlp):  # The vocabulary is about to be saved, and must not take these words along.
        pool = read_unlabelled(nlp, args)
        dev = _read_dev(nlp, labeller, args) if args.dev else None
    if is_new:
        write(nlp, folder, replace_all=True)
    elif args.terms or not had_examples:
        write_components([pipe], folder)
    if not had_examples:
        announce_examples(folder)
    bench = Workbench(labeller, pool, path_beside(folder), labels)
    if not bench.model.can_refit_whole:
        say(f"{args.output} lacks the text of its training corpus, so it learns answers but cannot refit.")
    return Background(bench, folder, dev, lambda error: say(f"sknn: warning: {in_flags(error)}"))


def _saved_pipeline(args: Namespace) -> tuple[Language, SkNN]:
    """Load the pipeline in --output, and return it with the component to teach."""
    nlp = load(args.output, with_examples=True)
    pipe = only_component(nlp, args.output, args)
    if pipe.target.name not in TARGETS:
        raise ValueError(f"the page is for {', '.join(TARGETS)}, and {args.output} has {pipe.target.name}.")
    return nlp, pipe


def _new_pipeline(args: Namespace) -> tuple[Language, SkNN]:
    """Create a pipeline, and return it with the component to teach.

    If --base has a component for the target, that one is taught, and keeps what it knows.
    """
    target = args.target or "ner"
    if args.extend and not (args.base and target in EXTENDABLE):
        raise ValueError(
            "--extend adds entity types to a pipeline's own, so it needs --base and --target ner."
        )
    nlp = load(args.base, with_examples=True) if args.base else blank_pipeline(args.lang)
    chosen = Namespace(lang=args.lang, target=target, features=None)
    if f"sknn_{target}" not in nlp.pipe_names:
        config: dict = {"features": choose_features(nlp, target, chosen)}
        if args.base:
            config["extend" if args.extend else "overwrite"] = True
        nlp.add_pipe(f"sknn_{target}", config=config)
    return nlp, only_component(nlp, args.base, chosen)


def _read_dev(nlp: Language, labeller: Labeller, args: Namespace) -> DevSet:
    """Read --dev. It ignores --format and --word-column, which describe the unlabelled files."""
    docs = read_docs(args.dev, nlp, Namespace(encoding=args.encoding))
    gold = read_gold(docs, labeller.pipe.target)
    if not any(gold.labels[0]):
        raise ValueError(f"there are no {labeller.pipe.target.annotation} in {', '.join(args.dev)}.")
    examples = gold.examples("corpus", 0)
    marks = [labeller.marks_of(example.labels[0]) for example in examples if example.labels]
    return DevSet(list(map(without_blanks, gold.texts)), marks)
