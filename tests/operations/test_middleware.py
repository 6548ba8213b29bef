import logging
from unittest.mock import Mock

import pytest
from axes.models import AccessAttempt
from django.db import DataError, OperationalError
from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.models import City
from entree.operations.logs import RedactingFormatter
from entree.operations.middleware.client_ip import get_client_ip
from entree.operations.rate_limiter import RateLimiter


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "client"),
    [
        (0, "127.0.0.1", "203.0.113.9", "127.0.0.1"),
        (1, "127.0.0.1", "203.0.113.9", "203.0.113.9"),
        (1, "127.0.0.1", "198.51.100.1, 203.0.113.9", "203.0.113.9"),
        (2, "127.0.0.1", "198.51.100.1, 203.0.113.9, 127.0.0.2", "203.0.113.9"),
        (1, "127.0.0.1", "unknown", "127.0.0.1"),
        (1, "93.184.216.34", "203.0.113.9", "93.184.216.34"),  # bypassed the proxy
        (1, "127.0.0.1", "203.0.113.9:51234", "203.0.113.9"),
        (1, "127.0.0.1", "[2001:db8:1:2::6]:51234", "2001:db8:1:2::"),
        (1, "::1", "2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"),
        (1, "::ffff:127.0.0.1", "", "127.0.0.1"),
    ],
)
def test_get_client_ip_trusts_only_proxies(rf, settings, proxies, peer, forwarded, client):
    settings.ENTREE_PROXIES = proxies
    assert get_client_ip(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == client


@given(st.lists(st.floats(0, 20), max_size=200))
def test_rate_limiter_grants_exact_quota(intervals):
    limiter, now, granted = RateLimiter(), 1000.0, 0
    for interval in intervals:
        now += interval
        granted += not limiter.consume_quota({"client": 1 / 6}, now)
    assert min(len(intervals), 6) <= granted <= 6 + sum(intervals) / 10 + 1e-3


def test_rate_limiter_returns_sufficient_wait():
    limiter = RateLimiter()
    waits = [limiter.consume_quota({"client": 1 / 4}, 100) for _ in range(6)]
    assert waits == [0, 0, 0, 0, 15, 15]
    assert limiter.consume_quota({"client": 1 / 4}, 115) == 0


@pytest.mark.django_db
def test_rate_limit_makes_no_query(client, settings, django_assert_num_queries):
    settings.ENTREE_RATE_LIMIT, settings.ENTREE_REQUESTS_A_MINUTE = True, 2
    with django_assert_num_queries(0):
        statuses = [client.get("/api/v1/openapi.json").status_code for _ in range(3)]
        page = client.get("/")
    assert statuses == [200, 200, 429]
    assert (page.status_code, page["Content-Type"]) == (429, "text/html; charset=utf-8")


@pytest.mark.parametrize(
    ("line", "logged"),
    [
        ("Error: /visits/5f0c9a1be2d34c56a7b8c9d0e1f2a3b4/3/", "Error: /visits/[token]/3/"),
        ("key entree_Zk-qWvBnXr_TgHsLmPdCfJaYeUoIiKxNbVzQwErTyUi", "key [token]"),
        ("near=(41.87811, -87.62980)", "near=([position], [position])"),
        ("in unlink_anonymous_history, after 1.25 s", "in unlink_anonymous_history, after 1.25 s"),
    ],
)
def test_log_formatter_redacts_secrets(line, logged):
    assert RedactingFormatter().format(logging.makeLogRecord({"msg": line})) == logged


@pytest.mark.parametrize(
    ("error", "status"), [(DataError, 400), (OperationalError, 503), (ZeroDivisionError, 500)]
)
def test_response_middleware_maps_exceptions_to_status(client, monkeypatch, error, status):
    monkeypatch.setattr(City.objects, "exists", Mock(side_effect=error))
    client.raise_request_exception = False
    assert client.get("/healthz").status_code == status


@pytest.mark.django_db
def test_lockout_is_not_extended_by_further_attempts(client):
    credentials = {"username": "ada", "password": "wrong"}
    for _ in range(5):
        client.post("/admin/login/", credentials)
    lockout_time = AccessAttempt.objects.get().attempt_time
    assert client.post("/admin/login/", credentials).status_code == 429
    assert AccessAttempt.objects.get().attempt_time == lockout_time
