"""The sections of sitemap.xml."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.sitemaps import Sitemap
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.encoding import iri_to_uri

from entree.catalogue.models import Restaurant
from entree.catalogue.selectors import get_open_restaurants, list_largest_cities
from entree.guide.editorial import get_published_lists


class _PublicSitemap(Sitemap):
    """Uses the scheme and host of ENTREE_PUBLIC_URL, if that is set."""

    limit = 2000  # diners wait while a page is rendered

    def get_protocol(self, protocol: str | None = None) -> str:
        return urlsplit(settings.ENTREE_PUBLIC_URL).scheme or super().get_protocol(protocol)

    def get_domain(self, site: Any = None) -> str:
        return urlsplit(settings.ENTREE_PUBLIC_URL).netloc or super().get_domain(site)


class PageSitemap(_PublicSitemap):
    """Cuisines and neighbourhoods are left to links, since listing them would load every city."""

    def items(self) -> list[str]:
        paths = [reverse("cities"), reverse("about")]
        for city in list_largest_cities():
            paths += [city.get_absolute_url(), reverse("browse", args=[city.slug])]
        return paths + [published.get_absolute_url() for published in get_published_lists()]

    def location(self, item: Any) -> str:
        return item


class RestaurantSitemap(_PublicSitemap):
    def items(self) -> QuerySet[Restaurant]:
        restaurants = get_open_restaurants().select_related("city")
        return restaurants.only("ref", "city__slug").order_by("pk")

    def location(self, item: Any) -> str:
        return iri_to_uri(item.get_absolute_url())


SITEMAPS = {"pages": PageSitemap, "restaurants": RestaurantSitemap}
