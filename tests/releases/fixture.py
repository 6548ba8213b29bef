"""The files that one release stored, as written by `generate.py`."""

import json
import lzma
import tarfile
from functools import cached_property
from pathlib import Path

import psycopg


class ReleaseFixture:
    def __init__(self, version):
        self.directory = Path(__file__).parent / "fixtures" / version
        self.home_path = self.directory / "home.tar.xz"
        self.dump_path = self.directory / "postgresql.sql.xz"
        self.backup_path = self.directory / "backup.zip"
        self.manifest_path = self.directory / "manifest.json.xz"

    @cached_property
    def manifest(self):
        return json.loads(lzma.decompress(self.manifest_path.read_bytes()))

    @property
    def visit_tokens(self):
        return {name: screen["visit"] for name, screen in self.manifest["open_visits"].items()}

    def extract_home(self, home):
        with tarfile.open(self.home_path) as archive:
            archive.extractall(home, filter="data")

    def install_database(self, site):
        """Give the empty `site` this release's database, not yet migrated."""
        if database_url := site.environment.get("DATABASE_URL"):
            with psycopg.connect(database_url) as connection:
                connection.execute(lzma.decompress(self.dump_path.read_bytes()))
        else:
            self.extract_home(site.home)
