import atexit
import os
import shutil
import tempfile

os.environ["ENTREE_HOME"] = tempfile.mkdtemp(prefix="entree-tests-")
os.environ.setdefault("ENTREE_RATE_LIMIT", "off")
atexit.register(shutil.rmtree, os.environ["ENTREE_HOME"], ignore_errors=True)

from entree.settings import *  # noqa: E402, F403
from entree.settings import (  # noqa: E402
    ALLOWED_HOSTS,
    DATABASES,
    ENTREE_HOME,
)

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
SECRET_KEY = "The stored key would cost a query now and then, and some tests count queries."
ENTREE_CUSTOMER_KEY = "Likewise."

_database: dict = DATABASES["default"]
if "sqlite" in _database["ENGINE"]:
    # A file, as in production: threads and live servers need real locking.
    _database["TEST"] = {"NAME": str(ENTREE_HOME / "test.sqlite3")}
    _database["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF"
else:
    # Several runs can share one PostgreSQL.
    _database["TEST"] = {"NAME": f"test_entree_{os.getpid()}"}
