import hashlib

from entree.accounts.models import Visitor
from entree.accounts.services import make_visitor_key


def make_customer_key():
    return make_visitor_key(Visitor.Kind.CUSTOMER, "ann@example.org")


def test_customer_digest_depends_on_the_customer_key_alone(settings):
    original = make_customer_key()
    assert original != hashlib.sha256(b"customer:ann@example.org").hexdigest()
    settings.SECRET_KEY = "another secret key"
    assert make_customer_key() == original
    settings.ENTREE_CUSTOMER_KEY = "another customer key"
    assert make_customer_key() != original
