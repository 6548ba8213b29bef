"""Restores of a 0.2.0 backup on a site that has erased people and deleted rows since."""

import operator

import pytest

from benchmarks.servers import wait_for
from tests.operations.sites import ON_POSTGRESQL
from tests.releases.client import DINER_EMAIL
from tests.releases.fixture import ReleaseFixture

BACKUP_PATH = ReleaseFixture("0.2.0").backup_path
ERASE_AND_DELETE = f"""
from entree.accounts.models import User
from entree.accounts.services import find_visitor
from entree.catalogue.models import Dish
from entree.catalogue.tombstones import delete_with_tombstones
from entree.visits.privacy import erase_account, erase_visitor
erase_account(User.objects.get(email="{DINER_EMAIL}"))
erase_visitor(find_visitor("customer", "c1"))
delete_with_tombstones(Dish.objects.filter(lines=None, name="Mint Tea"))
"""


def count_personal_rows(site):
    return [
        site.count_rows(table) for table in ("accounts_user", "accounts_visitor", "visits_visit")
    ]


@pytest.fixture(scope="module")
def original_site(create_site):
    site = create_site()
    site.run("restore", BACKUP_PATH)
    site.execute_sql("DELETE FROM visits_orderline")  # ordered dishes cannot be deleted
    return site


@pytest.fixture(scope="module")
def erased_site(create_site, original_site):
    site = create_site(original_site)
    site.run_python(ERASE_AND_DELETE)
    assert all(
        map(operator.lt, count_personal_rows(site), count_personal_rows(original_site), strict=True)
    )
    return site


def count_available_tea(site):
    return site.count_rows("catalogue_dish WHERE name = 'Mint Tea' AND available")


@pytest.mark.parametrize("options", [[], ["--undo-deletions"]])
def test_restore_repeats_erasures_and_deletions(create_site, original_site, erased_site, options):
    site = create_site(erased_site)
    site.run("restore", BACKUP_PATH, "--discard-current", *options)
    assert count_personal_rows(site) == count_personal_rows(erased_site)
    assert count_available_tea(site) == (count_available_tea(original_site) if options else 0)
    if not ON_POSTGRESQL:
        content = b"".join(path.read_bytes() for path in site.home.glob("entree.sqlite3*"))
        assert DINER_EMAIL.encode() not in content


def test_restore_repeats_erasures_after_database_is_lost(create_site, erased_site):
    with erased_site.start("worker"):
        wait_for((erased_site.home / "erasures.json").exists)
    site = create_site()
    site.home.mkdir()
    (erased_site.home / "erasures.json").copy_into(site.home)
    site.run("restore", BACKUP_PATH)
    assert count_personal_rows(site) == count_personal_rows(erased_site)
