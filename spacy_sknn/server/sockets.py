"""The HTTP server, which listens only on localhost unless it is given another host."""

import errno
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


def listen(port: int, usual: int = 0, host: str = HOST) -> socket.socket:
    """Open a listening socket. Port 0 chooses the usual port if that is free, or else any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if usual and not port:
        with suppress(OSError):
            return socket.create_server((host, usual), family=family)
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise ValueError(f"cannot listen on {host}. Give an address of this machine.") from error
        cause = f"cannot listen on port {port}, which is in use or not allowed. Choose another with "
        raise OptionError(cause, Option("port"), ", or give 0 for any that is free.") from error


def address_of(listener: socket.socket) -> str:
    """Return the URL of a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(app: Flask, listener: socket.socket, n_threads: int = N_THREADS) -> Iterator[None]:
    """Serve the app in other threads while the context is open."""
    logging.getLogger("waitress").setLevel(logging.ERROR)  # It warns of every queued request.
    limit = app.config["MAX_CONTENT_LENGTH"] + 1  # The least size that waitress refuses.
    channels: dict = {}
    server = create_server(
        app,
        channels,
        sockets=[listener],
        threads=n_threads,
        max_request_body_size=limit,
        inbuf_overflow=limit,  # Past these two sizes, a user's text would go to a temporary file.
        outbuf_overflow=sys.maxsize,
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
