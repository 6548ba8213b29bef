"""Entry points of the child processes of `serve`. Each starts as a new interpreter."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from importlib.util import LazyLoader, find_spec, module_from_spec
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Semaphore
from typing import Any

from django.utils.module_loading import import_string

from entree.cli import run_command
from entree.operations import rate_limiter

SHUTDOWN_TIMEOUT_SECONDS = 10
# These take about 13 MB, and no diner's request uses them. SciPy imports all of NumPy's submodules.
_LAZY_MODULES = ("numpy.f2py", "numpy.testing", "PIL.Image", "PIL.ImageCms", "PIL.ImageOps")


def load_web_application(
    limiter: rate_limiter.RateLimiter, greeting: str, greeting_permit: Semaphore
) -> Any:
    """The first process to be ready takes `greeting_permit`, and prints `greeting`."""
    _exit_with_parent()
    rate_limiter.shared_limiter = limiter
    for name in _LAZY_MODULES:
        _import_lazily(name)
    application = import_string("entree.wsgi.application")
    # These import models, so they can be imported only now that Django is set up.
    import_string("entree.operations.warmup.warm_up_process")()
    if greeting_permit.acquire(block=False):
        print(greeting, flush=True)
    return import_string("entree.operations.gateway.Gateway")(application)


def run_worker_process() -> None:
    _exit_with_parent()
    os.setpgrp()  # Ctrl-C must reach only `serve`, which would otherwise restart the worker
    run_command(["entree", "worker"])


def _import_lazily(name: str) -> None:
    """Register the module `name`, to be executed only when one of its attributes is read."""
    if name not in sys.modules and (spec := find_spec(name)) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
        package, _, attribute = name.rpartition(".")
        setattr(sys.modules[package], attribute, sys.modules[name])


def _exit_with_parent() -> None:
    """Terminate this process when its parent exits, even by SIGKILL."""

    def watch_parent(parent: BaseProcess) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(SHUTDOWN_TIMEOUT_SECONDS)
        os._exit(1)

    parent = multiprocessing.parent_process()
    threading.Thread(target=watch_parent, args=[parent], daemon=True).start()
