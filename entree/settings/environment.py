"""The parser of environment variables, and the directories that other settings use."""

import math
import os
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

_BOOLEANS = {"on": True, "true": True, "yes": True, "1": True}
_BOOLEANS |= {"off": False, "false": False, "no": False, "0": False}
_EXPECTED_FORMATS = {
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
    bool: "on or off",
}


class _StrictEnv(environ.Env):
    """Treats an empty variable as unset, and names a malformed one in the error."""

    def get_value(
        self, var: str, cast: Any = None, default: Any = None, parse_default: bool = False
    ) -> Any:
        text = os.environ.get(var, "").strip()
        if not text:
            return default
        try:
            value = _BOOLEANS[text.lower()] if cast is bool else self.parse_value(text, cast)
            if cast in (int, float) and not 0 <= value < math.inf:
                raise ValueError(text)
        except (ValueError, LookupError) as error:
            expected = _EXPECTED_FORMATS.get(cast) if isinstance(cast, type) else None
            problem = f"must be {expected}" if expected else "is malformed"
            raise ImproperlyConfigured(f"{var} {problem}; it is {text!r}.") from error
        return value


env = _StrictEnv()

BASE_DIR = Path(__file__).resolve().parents[2]
ENTREE_HOME = Path(env.str("ENTREE_HOME", "") or user_data_path("entree")).expanduser().absolute()
try:
    ENTREE_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(ENTREE_HOME, os.W_OK | os.X_OK):
        raise PermissionError(0, "Permission denied")
except OSError as error:
    raise ImproperlyConfigured(
        f"Cannot write in {ENTREE_HOME}: {error.strerror}. Set ENTREE_HOME to another directory."
    ) from error
