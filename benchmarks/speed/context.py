"""The options and the sites that the scenarios of one run share.

A template is a site that is built once, on SQLite. Each run serves a copy, so it changes nothing.
"""

import csv
import json
import os
import random
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle
from pathlib import Path

from benchmarks.servers import Site, connect_to_postgresql, create_postgresql_database
from benchmarks.speed.workloads import LARGE_CITY, measure_command, write_city

_LIST_RESTAURANTS = """
import json
from entree.catalogue.models import Restaurant
rows = Restaurant.objects.filter(status="open").order_by("pk")
print(json.dumps(list(rows.values_list("city__slug", "ref", "pk"))))
"""


@dataclass(frozen=True)
class CityIndex:
    slug: str
    primary_keys: dict[str, int] = field(default_factory=dict)  # by public id

    @cached_property
    def public_ids(self) -> list[str]:
        return list(self.primary_keys)


@dataclass
class BenchmarkContext:
    data_directory: Path
    cache_directory: Path
    scratch_directory: Path
    cleanup: ExitStack
    large_city_size: int
    sample_count: int
    load_seconds: float
    database_url: str = field(default_factory=lambda: os.environ.get("DATABASE_URL", ""))
    _cities: dict[Site, dict[str, CityIndex]] = field(default_factory=dict)

    @cached_property
    def chicago_site(self) -> Site:
        """The eight cities of the Entrée data, with Chicago's model."""
        return self.copy_template(self._prepare_chicago_template())

    @cached_property
    def full_site(self) -> Site:
        """The same, with Zomato's and Michelin's cities, the Delhi orders and the large city."""
        return self.copy_template(self._prepare_full_template())

    @cached_property
    def queries(self) -> Iterator[str]:
        """The distinct queries of the MIT Restaurant Corpus, which repeat only after the last."""
        with (self.data_directory / "queries" / "mit-train.tsv").open() as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            texts = sorted({row["words"] for row in rows})
        random.Random(0).shuffle(texts)
        return cycle(texts)

    def get_cities(self, site: Site) -> dict[str, CityIndex]:
        """Return, by slug, the restaurants that were open on `site` at the first call."""
        if site not in self._cities:
            cities = self._cities[site] = {}
            for slug, ref, primary_key in json.loads(site.run_python(_LIST_RESTAURANTS)):
                cities.setdefault(slug, CityIndex(slug)).primary_keys[f"{slug}:{ref}"] = primary_key
        return self._cities[site]

    def prepare_templates(self) -> None:
        self._prepare_full_template()

    def prepare_template(self, name: str, populate: Callable[[Site], None]) -> Path:
        """Return the home directory of template `name`, calling `populate` unless it is cached."""
        home = self.cache_directory / name
        if not home.exists():
            site = Site(self.scratch_directory / f"template-{name}")
            populate(site)
            site.run("backup", site.home / "template.zip")
            self.cache_directory.mkdir(parents=True, exist_ok=True)
            shutil.move(site.home, home)
        return home

    def copy_template(self, template: Path) -> Site:
        home = self.scratch_directory / template.name
        if not self.database_url:
            site = Site(shutil.copytree(template, home))
            site.run("migrate")
            return site
        name = f"entree_benchmark_{secrets.token_hex(6)}"
        url = self.cleanup.enter_context(create_postgresql_database(self.database_url, name))
        site = Site(home, DATABASE_URL=url)
        site.run("restore", template / "template.zip", "--discard-current")
        with connect_to_postgresql(url) as connection:
            connection.execute("VACUUM ANALYZE")  # autovacuum would otherwise run during a timing
        return site

    def _prepare_chicago_template(self) -> Path:
        return self.prepare_template(
            "chicago", lambda site: load_entree(site, self.data_directory / "entree")
        )

    def _prepare_full_template(self) -> Path:
        def populate(site: Site) -> None:
            shutil.copytree(self._prepare_chicago_template(), site.home)
            (site.home / "template.zip").unlink()
            site.run("migrate")
            large_city = write_city(site.home / "large.csv", LARGE_CITY, self.large_city_size)
            site.run("import_restaurants", large_city)
            for name in ("zomato.csv", "michelin.csv"):
                site.run("import_restaurants", self.data_directory / "catalogues" / name)
            site.run("import_orders", self.data_directory / "orders/delhi.csv", "--city", "Delhi")
            site.run("retrain", "--city", "delhi")

        return self.prepare_template(f"full-{self.large_city_size}", populate)


def load_entree(site: Site, directory: Path) -> None:
    site.run("migrate")
    for command in (["import_entree", directory], ["retrain"]):
        seconds, megabytes = measure_command(site, *command)
        print(f"{command[0]}, on SQLite: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
