"""The `entree` command, which is also `manage.py`."""

import ctypes
import os
import signal
import sys
from importlib.metadata import version

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import Error as DatabaseError
from django.utils.module_loading import import_string

from entree.common.exceptions import ApplicationError, get_first_line

_COMMANDS_WITHOUT_DATABASE_CHECK = {"restore", "help", "--help", "-h"}
_ILLEGAL_INSTRUCTION_MESSAGE = (
    b"Illegal instruction: a library, probably LightFM, was compiled for a newer CPU. Rebuild it: "
    b"LIGHTFM_NO_CFLAGS=1 pip install --force-reinstall --no-deps --no-cache-dir "
    b"--no-binary lightfm-next lightfm-next\n"
)


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "entree.settings")
    run_command(sys.argv)


def run_command(arguments: list[str]) -> None:
    """Run a management command. An expected error prints one message, unless `--traceback`."""
    if arguments[1:] in (["version"], ["--version"]):
        print(version("entree"))  # Django would print its own
        return
    # A handler from `signal.signal` runs only after the C function returns, which it never would.
    ctypes.CDLL(None).signal(signal.SIGILL, _handle_illegal_instruction)
    try:
        _ = settings.INSTALLED_APPS  # Django would hide a bad setting behind "Unknown command"
        if arguments[1:] and _COMMANDS_WITHOUT_DATABASE_CHECK.isdisjoint(arguments[1:2]):
            # Imported late, because it evaluates the settings.
            import_string("entree.operations.sqlite_file.check_sqlite_file")()
        execute_from_command_line(arguments)
    except (ImproperlyConfigured, ApplicationError, OSError, DatabaseError) as error:
        if "--traceback" in arguments:
            raise
        sys.exit(_format_error(error))
    except KeyboardInterrupt:
        sys.exit(130)


@ctypes.CFUNCTYPE(None, ctypes.c_int)
def _handle_illegal_instruction(signal_number: int) -> None:
    os.write(2, _ILLEGAL_INSTRUCTION_MESSAGE)
    os._exit(1)


def _format_error(error: Exception) -> str:
    reason = get_first_line(error)
    if not isinstance(error, DatabaseError):
        return reason
    if reason.startswith(("no such table", "no such column", "relation ", "column ")):
        return f"The database is not up to date ({reason}). Run `entree migrate` first."
    return f"The database cannot be used: {reason}"
