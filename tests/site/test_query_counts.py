from dataclasses import fields, replace

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from benchmarks.large_site import USERNAME, SiteSize, generate_site
from benchmarks.page_list import list_page_urls
from entree.accounts.models import User
from entree.curation.dashboard.statistics import refresh_statistics


def count_page_queries(client, row_count):
    """Return `(url, query_count)` for each warm page of a site with `row_count` of everything."""
    size = SiteSize(*[row_count] * len(fields(SiteSize)))
    counts = []
    with transaction.atomic():
        generate_site(replace(size, restaurants=100 * row_count, visits=10 + row_count))
        refresh_statistics()
        client.force_login(User.objects.get(username=USERNAME))
        for url in list_page_urls():
            assert client.get(url, follow=True).status_code == 200, url
            with CaptureQueriesContext(connection) as queries:
                client.get(url, follow=True)
            counts.append((url, len(queries)))
        transaction.set_rollback(True)
    return counts


@pytest.mark.slow
@pytest.mark.django_db
def test_query_count_of_each_page_does_not_grow_with_the_site(client):
    pairs = zip(count_page_queries(client, 3), count_page_queries(client, 9), strict=True)
    # An empty list or panel skips up to two queries. One query for each row would add six.
    assert [(small, large) for small, large in pairs if large[1] > small[1] + 2] == []
