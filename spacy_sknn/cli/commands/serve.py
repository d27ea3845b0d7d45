"""`sknn serve`: tag and teach over HTTP."""

import os
import secrets
import socket
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from ...formats.records import Record
from ...pipeline.io import write_components
from ...pipeline.lookup import components, load, locate, target_names
from ...storage.examples_file import path_beside
from ..components import load_components
from ..console import say
from ..outputs import announce_examples
from ..servers import create_keeper, require_extra, sole_writer

if TYPE_CHECKING:
    from ...service.learner import Learner
    from ...service.tagger import Tagger

# One for each connection that waitress allows, so that lessons that wait for a save keep no tagging waiting.
N_THREADS = 100


def run(args: Namespace) -> None:
    """Serve until Ctrl-C, and then save."""
    require_extra("serve")
    from ...server.sockets import listen

    with listen(args.port, host=args.host) as listener:
        if args.read_only:
            with _serving(*prepare(args), listener):
                Event().wait()
            return
        if not isinstance(folder := locate(args.model), Path):
            raise ValueError(f"{args.model} is an installed package, which cannot learn. Add --read-only.")
        with sole_writer(folder.resolve(), args.model):
            tagger, learner = prepare(args)
            assert learner
            with _serving(tagger, learner, listener):
                learner.start()
                learner.keeper.keep_saving()
            learner.keeper.stop(wait=False)
            learner.keeper.save()


@contextmanager
def _serving(tagger: "Tagger", learner: "Learner | None", listener: socket.socket) -> Iterator[None]:
    """Serve while the context is open, and print the address. Ctrl-C and SIGTERM end it quietly."""
    from ...server.sockets import address_of, serving
    from ...service.app import create_app

    given = os.environ.get("SKNN_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(24)
    app = create_app(tagger, learner, token, lambda line: say(f"sknn: warning: {line}"))
    with suppress(KeyboardInterrupt, SystemExit), serving(app, listener, N_THREADS):
        say("Serving at this address. Ctrl-C stops.")
        print(address_of(listener) + ("" if given else f"\nSKNN_TOKEN={token}"), flush=True)
        yield


def prepare(args: Namespace) -> tuple["Tagger", "Learner | None"]:
    """Load the pipeline and its kernels. Unless it is read-only, it is loaded once more, to be taught."""
    from ...service.learner import Learner
    from ...service.tagger import Tagger

    nlp, pipes = load_components(args, with_examples=True)
    if args.read_only:
        tagger = Tagger(nlp)
        learner = None
    else:
        taught = [pipe for pipe in pipes if pipe.target.marks_spans]
        if not taught:
            raise ValueError("only the targets ner and spans can be taught over HTTP. Add --read-only.")
        if len(taught) > 1:
            raise ValueError(f"give --target the one to teach, of {target_names(taught)}.")
        folder = Path(args.model).expanduser().resolve()
        if not path_beside(folder).exists():
            write_components(taught, folder)
            announce_examples(folder)
        tagger = Tagger(load(args.model))
        tagger.share_models(nlp)
        learner = Learner(nlp, create_keeper(taught[0], folder))
        learner.warm_up()
        if not learner.keeper.model.can_refit_whole:
            say(f"{args.model} lacks the text of its training corpus, so it learns lessons but cannot refit.")
    if all(pipe.holder.model.stages for pipe in components(nlp)):
        tagger.tag([Record(0, "Ask Ann.")])
    return tagger, learner
