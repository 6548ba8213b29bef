"""Collecting static files for WhiteNoise, so that `serve` needs no `collectstatic` step."""

import hashlib
import shutil
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.contrib.staticfiles.management.commands import collectstatic
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

# Several megabytes from django-ninja that no page loads.
_IGNORED_PATTERNS = ["*.map", "redoc.*"]


class CollectedStorage(CompressedManifestStaticFilesStorage):
    """Rewrites only `url()` in style sheets, because source maps are not collected."""

    patterns = (("*.css", (CompressedManifestStaticFilesStorage.patterns[0][1][0],)),)


def collect_static_files() -> Path:
    """Return a directory of hashed, compressed copies. It is rebuilt only if a source changed."""
    directory = settings.ENTREE_HOME / "static" / _hash_source_files()
    if not directory.exists():
        shutil.rmtree(directory.parent, ignore_errors=True)
        partial_directory = directory.with_suffix(".partial")
        command = collectstatic.Command()
        command.storage = CollectedStorage(location=partial_directory)
        call_command(command, interactive=False, verbosity=0, ignore_patterns=_IGNORED_PATTERNS)
        partial_directory.rename(directory)
    return directory


def _hash_source_files() -> str:
    digest = hashlib.sha256()
    for finder in finders.get_finders():
        for name, storage in sorted(finder.list(_IGNORED_PATTERNS), key=lambda found: found[0]):
            digest.update(name.encode() + Path(storage.path(name)).read_bytes())
    return digest.hexdigest()[:16]
