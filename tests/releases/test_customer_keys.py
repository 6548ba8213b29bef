"""Customers of 0.2.0 stay known through the keyed digests, a new secret key and a restore."""

import hashlib

from tests.releases.client import ORDER
from tests.releases.fixture import ReleaseFixture

FIND_CUSTOMER = f"""
from entree.accounts.services import find_visitor
print(find_visitor("customer", {ORDER["customer"]!r}).orders.count())
"""
LIST_SCOPES = """
from entree.accounts.models import ApiKey
print(*ApiKey.objects.first().scopes)
"""


def test_customer_survives_upgrade_new_secret_key_and_restore(create_site, tmp_path):
    site = create_site()
    ReleaseFixture("0.2.0").install_database(site)
    digest = hashlib.sha256(f"customer:{ORDER['customer']}".encode()).hexdigest()
    site.run("migrate")
    assert not site.count_rows("accounts_visitor WHERE key = %s", digest)
    expected = site.run_python(FIND_CUSTOMER)
    assert int(expected) > 0
    assert site.run_python(LIST_SCOPES).split() == ["customers", "orders"]

    site.run_python(
        "from entree.operations.secret_key import *; replace_key(SECRET_KEY_NAME, 'x' * 50)"
    )
    site.run("backup", tmp_path / "backup.zip")
    other_site = create_site()
    other_site.run("restore", tmp_path / "backup.zip")
    assert other_site.run_python(FIND_CUSTOMER) == expected
