"""The HTTP server, which listens only on localhost."""

import gc
import logging
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from waitress.server import create_server
from waitress.wasyncore import close_all

from ..errors import Option, OptionError
from .app import MAX_REQUEST_BYTES, create_app
from .background import Background

HOST = "127.0.0.1"
N_THREADS = 6  # As many requests as a browser makes at once.
# A request releases the GIL at each call into NumPy or a kernel. During a refit it would wait
# the usual 5 ms to get it back each time.
SWITCH_SECONDS = 0.0001


def listen(port: int) -> socket.socket:
    """Open a listening socket on localhost. Port 0 chooses any free port."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = f"cannot listen on port {port}, which is in use or not allowed. Choose another with "
        raise OptionError(cause, Option("port"), ", or leave that out.") from error


@contextmanager
def serving(background: Background, listener: socket.socket) -> Iterator[str]:
    """Serve the page in other threads while the context is open, and yield its URL."""
    port = listener.getsockname()[1]
    token = secrets.token_urlsafe(18)
    logging.getLogger("waitress").setLevel(logging.ERROR)  # It warns of every queued request.
    channels: dict = {}
    server = create_server(
        create_app(background, token, port),
        channels,
        sockets=[listener],
        threads=N_THREADS,
        max_request_body_size=MAX_REQUEST_BYTES,
    )
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # Otherwise each full collection scans the whole pool while every thread waits.
    thread = Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{port}/{token}/"
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: close_all(channels))
        thread.join()
        gc.unfreeze()
        sys.setswitchinterval(usual_interval)
