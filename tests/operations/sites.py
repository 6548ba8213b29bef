"""Access to a site in other processes, through SQL, commands and HTTP."""

import os
import re
import sqlite3
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest

from benchmarks.servers import Site

DATABASE_URL = os.environ.get("DATABASE_URL", "")
ON_POSTGRESQL = bool(DATABASE_URL)
PASSWORD = "four plates of pierogi"

needs_postgresql = pytest.mark.skipif(
    not ON_POSTGRESQL, reason="Needs PostgreSQL: set DATABASE_URL to run it."
)


class SandboxSite(Site):
    @property
    def database_name(self):
        return urlsplit(self.environment["DATABASE_URL"]).path.lstrip("/")

    @property
    def sqlite_path(self):
        return self.home / "entree.sqlite3"

    @property
    def city(self):
        return self.query_value("SELECT slug FROM catalogue_city ORDER BY size DESC")

    def execute_sql(self, statement, *parameters):
        if url := self.environment.get("DATABASE_URL"):
            connection = psycopg.connect(url, autocommit=True)
        else:
            connection = sqlite3.connect(self.sqlite_path, timeout=60, isolation_level=None)
            statement = statement.replace("%s", "?")
        with closing(connection):
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def query_value(self, statement, *parameters):
        rows = self.execute_sql(statement, *parameters)
        return rows[0][0] if rows else None

    def count_rows(self, rows, *parameters):
        return self.query_value(f"SELECT COUNT(*) FROM {rows}", *parameters)

    @contextmanager
    def lock_table(self, table):
        with psycopg.connect(self.environment["DATABASE_URL"]) as connection:
            connection.execute(f"LOCK {table}")
            yield


def execute_admin_sql(statement):
    with psycopg.connect(DATABASE_URL, autocommit=True) as connection:
        connection.execute(statement)


class HttpClient(httpx.Client):
    def __init__(self, server, **options):
        super().__init__(base_url=server.url, timeout=60, verify=False, trust_env=False, **options)

    def start_visit(self, city, **fields):
        response = self.post("/api/v1/visits", json={"city": city, **fields})
        return response.raise_for_status().json()["visit"]

    def take_step(self, visit, action="browse", **fields):
        return self.post(f"/api/v1/visits/{visit}/steps", json={"action": action, **fields})

    def submit_form(self, path, **fields):
        """Open a page and send its form, as a browser does."""
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(path).text)[1]
        return self.post(path, data={"csrfmiddlewaretoken": token, **fields})

    def create_first_staff(self, server, username="ada"):
        return self.submit_form(
            find_setup_path(server), username=username, password1=PASSWORD, password2=PASSWORD
        )


def find_setup_path(server):
    return re.search(r"/setup/\w+/", server.output)[0]


def get_last_model_version(site, visit):
    """Return the id of the model that served the latest click of `visit`."""
    return site.query_value(
        "SELECT model_version FROM visits_event JOIN visits_visit ON visits_visit.id = visit_id "
        "WHERE token = %s ORDER BY number DESC",
        visit,
    )


def get_live_model_version(site, city):
    return site.query_value(
        "SELECT m.id FROM learning_modelversion m JOIN catalogue_city c ON c.id = city_id "
        "WHERE slug = %s AND kind = 'restaurants' AND status = 'live'",
        city,
    )


def find_worker(server):
    return next(
        (child for child in server.list_processes()[1:] if child.nice() > server.process.nice()),
        None,
    )


def get_error_message(result):
    """Assert that a command failed with one line on stderr, and return that line."""
    assert result.returncode == 1
    assert len(result.stderr.strip().splitlines()) == 1, result.stderr
    return result.stderr
