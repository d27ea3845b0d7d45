"""The HTTP server, which listens only on localhost."""

import gc
import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from flask import Flask
from waitress.server import create_server
from waitress.wasyncore import close_all

from ..errors import Option, OptionError

HOST = "127.0.0.1"
N_THREADS = 6  # As many requests as a browser makes at once.
# A request releases the GIL at each call into NumPy or a kernel. During a refit it would wait
# the usual 5 ms to get it back each time.
SWITCH_SECONDS = 0.0001


def listen(port: int, usual: int = 0) -> socket.socket:
    """Open a listening socket on localhost. Port 0 chooses the usual port if that is free, or else any."""
    if usual and not port:
        with suppress(OSError):
            return socket.create_server((HOST, usual))
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = f"cannot listen on port {port}, which is in use or not allowed. Choose another with "
        raise OptionError(cause, Option("port"), ", or leave that out.") from error


@contextmanager
def serving(app: Flask, listener: socket.socket) -> Iterator[None]:
    """Serve the app in other threads while the context is open."""
    logging.getLogger("waitress").setLevel(logging.ERROR)  # It warns of every queued request.
    channels: dict = {}
    server = create_server(
        app,
        channels,
        sockets=[listener],
        threads=N_THREADS,
        max_request_body_size=app.config["MAX_CONTENT_LENGTH"],
    )
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # Otherwise each full collection scans the whole pool while every thread waits.
    thread = Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: close_all(channels))
        thread.join()
        gc.unfreeze()
        sys.setswitchinterval(usual_interval)
