"""Locks, bulk writes and the WAL, on the database that the suite uses."""

from pathlib import Path

import pytest
from django.db import Error, connection

from entree.common.db import insert_rows, is_outage, truncate_wal
from entree.common.locks import Lock, LockUnavailableError, acquire_lock
from entree.operations.models import Secret
from tests.operations.sites import ON_POSTGRESQL, execute_admin_sql, needs_postgresql


@pytest.mark.django_db
def test_lock_is_identified_by_key():
    with acquire_lock(Lock("first", "A job")):
        with acquire_lock(Lock("second", "A job")):
            pass
        with (
            pytest.raises(LockUnavailableError, match=r"^Reworded is already running"),
            acquire_lock(Lock("first", "Reworded")),
        ):
            pass
    with acquire_lock(Lock("first", "A job")):
        pass


@needs_postgresql
def test_lock_outlasts_idle_session_timeout(create_site):
    site = create_site()
    execute_admin_sql(f"ALTER DATABASE {site.database_name} SET idle_session_timeout = '200ms'")
    code = """
import time
from entree.common.locks import Lock, acquire_lock
with acquire_lock(Lock("job", "A job")):
    time.sleep(1)
    with acquire_lock(Lock("job", "A job")):
        pass
"""
    assert "already running" in site.run("shell", "--command", code, check=False).stderr


@needs_postgresql
@pytest.mark.django_db(transaction=True, available_apps=["entree.operations"])
def test_insert_rows_translates_lost_connection():
    connection.ensure_connection()
    backend_pid = connection.connection.info.backend_pid

    def generate_values():  # consumed during the COPY
        execute_admin_sql(f"SELECT pg_terminate_backend({backend_pid}, 5000)")
        yield from ("name", "value")

    class Row(list):
        def __iter__(self):
            return generate_values()

    with pytest.raises(Error) as raised:
        insert_rows(Secret, ["name", "value"], [Row(["name", "value"])])
    connection.close()
    assert is_outage(raised.value)


@pytest.mark.skipif(ON_POSTGRESQL, reason="Applies only to SQLite.")
@pytest.mark.django_db(transaction=True, available_apps=["entree.operations"])
def test_truncate_wal_removes_deleted_rows_from_disk():
    def read_files():
        path = Path(connection.settings_dict["NAME"])
        return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))

    Secret.objects.create(name="test", value="erased@example.org").delete()
    truncate_wal()
    assert b"erased@example.org" not in read_files()
