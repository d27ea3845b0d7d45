"""`sknn annotate`: serve the annotation page, and save what it teaches."""

import os
import shlex
import sys
import webbrowser
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from spacy.language import Language

from ... import tuning
from ...bulk.stream import zone
from ...features.sources.encoder import encoder_in
from ...model.gold import read_gold
from ...model.raw.teacher import check_teacher_tokens
from ...pipeline.component import SkNN
from ...pipeline.io import recover, write, write_components
from ...pipeline.lookup import load
from ...storage.examples_file import ExamplesFile, path_beside
from ...storage.journal import Journal, read_setting
from ...web.background import Background
from ...web.distilling import distil, on_transformer
from ...web.labelling import Labeller
from ...web.labels import Corrections
from ...web.marks import without_splits
from ...web.progress import DevSet
from ...web.reading import describe_sources
from ...web.workbench import Workbench
from ..arguments.annotate import TARGETS
from ..components import EXTENDABLE, choose_features, load_transformer, only_component
from ..console import say
from ..inputs import blank_pipeline, read_docs, read_given_terms
from ..outputs import announce_examples, check_writable, output_folder
from ..servers import create_keeper, require_extra, sole_writer
from ..teaching import learn_new_terms
from ..unlabelled import find_unlabelled, read_pool


def run(args: Namespace) -> None:
    """Serve the page until Ctrl-C, and then refit and save."""
    require_extra("annotate")
    from ...server.sockets import listen
    from ...web.app import serving_page

    folder = Path(args.output).expanduser().resolve()
    check_writable(folder)
    usual_port = max(read_setting(path_beside(folder), "port").values(), default=0)
    with sole_writer(folder, args.output), listen(args.port, usual_port) as listener:
        background = prepare(folder, args)
        # SIGTERM raises SystemExit. If the process is killed instead, the journal keeps the answers.
        with suppress(KeyboardInterrupt, SystemExit), serving_page(background, listener) as address:
            background.start()
            say("Open this address in a browser. Ctrl-C stops, and the same command resumes.")
            print(address, flush=True)
            if not args.no_browser and _has_screen():
                webbrowser.open(address)
            background.keeper.keep_saving()
        finish(background, args)
    n = len(background.bench.answers.accepted)
    if not background.bench.model.stages:
        say(f"Nothing is labelled yet, so {args.output} cannot tag. The same command resumes.")
        return
    say(f"Saved to {args.output}, with {n:,} answer{'s' * (n != 1)}.")


def finish(background: Background, args: Namespace) -> None:
    """Refit and save. Then let any --transformer teach a fast model, and save that in its place."""
    bench = background.bench
    say("Training one last time, with the unlabelled text. Your answers are safe if you stop this too.")
    background.finish()
    if args.transformer and not args.keep_transformer and bench.model.stages:
        say(f"The transformer now teaches a fast model. Stop that, and {args.output} keeps the transformer.")
        fast = distil(bench.pipe, bench.picker, args.teacher_tokens or tuning.TEACHER_SAMPLE_SIZE)
        with background.keeper.journal() as journal:
            journal.set_setting("distilled", True)
        write(fast.holder.setup.context.nlp, background.keeper.folder, replace_all=False)


def _has_screen() -> bool:
    """Return whether there is a display. Without one, `webbrowser` would start a text browser here."""
    has_display = sys.platform in ("win32", "darwin") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(has_display) and sys.stdout.isatty()


def prepare(folder: Path, args: Namespace) -> Background:
    """Load or create the pipeline, and read the inputs. Nothing is written until all of them are read."""
    _check_arguments(args)
    recover(folder)
    is_new = not (folder / "config.cfg").is_file()
    had_examples = path_beside(folder).exists()
    if is_new:
        output_folder(Namespace(output=args.output, force=False), ())
    load_transformer(args)
    nlp, pipe = _new_pipeline(args) if is_new else _saved_pipeline(args)
    saved = pipe
    pipe = _with_transformer(pipe, args.base if is_new else args.output, args)
    labeller = Labeller(nlp, pipe)
    names = [name for some in args.labels or () for name in some.split(",") if name.strip()]
    corrections = Corrections.read(path_beside(folder), pipe.name)
    labels = corrections.of_labels(map(labeller.check_label, names))
    learn_new_terms(pipe, corrections.of_terms(read_given_terms(args)))
    inputs = find_unlabelled(nlp, args)
    with zone(nlp):  # The vocabulary is about to be saved, and must not take these words along.
        pool = read_pool(nlp, *inputs)
        dev = _read_dev(nlp, labeller, args) if args.dev else None
    if is_new or pipe is not saved:
        write(nlp, folder, replace_all=is_new)
    elif args.terms or not had_examples:
        write_components([pipe], folder)
    if not had_examples:
        announce_examples(folder)
    keeper = create_keeper(pipe, folder)
    with keeper.journal() as journal:  # An export reads the files of every run again.
        journal.set_setting("sources", (journal.setting("sources") or {}) | describe_sources(*inputs))
    bench = Workbench(keeper, labeller, pool, labels)
    if not bench.model.can_refit_whole:
        say(f"{args.output} lacks the text of its training corpus, so it learns answers but cannot refit.")
    return Background(bench, dev)


def _check_arguments(args: Namespace) -> None:
    """Raise ValueError for options that do not go together."""
    check_teacher_tokens(args.teacher_tokens)
    if args.teacher_tokens and (args.keep_transformer or not args.transformer):
        raise ValueError("--teacher-tokens needs --transformer, without --keep-transformer.")
    if args.keep_transformer and not args.transformer:
        raise ValueError("--keep-transformer needs --transformer, with the name of a Hugging Face model.")


def _with_transformer(pipe: SkNN, name: str | None, args: Namespace) -> SkNN:
    """Return the component, trained anew on --transformer if that is given and it does not read it yet.

    name: the pipeline that it came from, as the user gave it.
    """
    model = pipe.holder.model
    encoder = encoder_in(pipe.settings.features)
    is_read = encoder is not None and encoder.model == args.transformer
    if not args.transformer or (is_read and args.keep_transformer):
        return pipe
    if not model.can_refit_whole:
        raise ValueError(
            f"--transformer trains {name} anew, and it lacks the text of its examples. Put its examples file "
            "beside it, or leave --transformer out."
        )
    examples = path_beside(Path(name or args.output).expanduser().resolve())
    if model.examples.sample and not _is_sample_from_page(examples, pipe):
        raise ValueError(
            f"--transformer would undo what {name} has learned from raw text of its own. Leave it out, or "
            f"make a new pipeline and annotate that: sknn train {shlex.quote(str(examples))} --target "
            f"{pipe.target.name} --lang {pipe.holder.setup.context.nlp.lang} --output NEW"
        )
    return pipe if is_read else on_transformer(pipe, args.transformer)


def _is_sample_from_page(examples: Path, pipe: SkNN) -> bool:
    """Return whether the component's sample of raw text came from the page. examples: its examples file."""
    if not examples.is_file():
        return False
    with ExamplesFile.open(examples) as file, file.transaction(write=False):
        journal = Journal(file, pipe.name)
        return journal.raw_text_size() is not None or bool(journal.setting("distilled"))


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
    chosen = Namespace(lang=args.lang, target=target, features=None, transformer=args.transformer)
    if f"sknn_{target}" not in nlp.pipe_names:
        config: dict = {"features": choose_features(nlp, target, chosen)}
        if args.base:
            config["extend" if args.extend else "overwrite"] = True
        nlp.add_pipe(f"sknn_{target}", config=config)
    return nlp, only_component(nlp, args.base, chosen)


def _read_dev(nlp: Language, labeller: Labeller, args: Namespace) -> DevSet:
    """Read --dev. It ignores --format and --word-column, which describe the unlabelled files."""
    docs = read_docs(args.dev, nlp, Namespace(encoding=args.encoding))
    gold = read_gold(docs, labeller.pipe.target, nlp.tokenizer)
    if not any(gold.labels[0]):
        raise ValueError(f"there are no {labeller.pipe.target.annotation} in {', '.join(args.dev)}.")
    marks = [
        labeller.marks_of(e.text, e.labels[0]) for e in gold.examples("corpus", 0) if e.text and e.labels
    ]
    texts = [without_splits(text) for text in gold.texts]
    return DevSet(texts, marks, frozenset(mark.label for some in marks for mark in some))
