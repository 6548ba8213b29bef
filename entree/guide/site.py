"""The site's settings and credits, as every page's frame shows them."""

from dataclasses import dataclass, field
from urllib.parse import urljoin

from django.conf import settings
from django.http import HttpRequest

from entree.dining.frames import get_public_path
from entree.guide.models import DataSource, SiteSettings


@dataclass(frozen=True)
class Site:
    settings: SiteSettings = field(default_factory=SiteSettings)
    sources: list[DataSource] = field(default_factory=list)

    @property
    def page_credits(self) -> list[DataSource]:
        return [source for source in self.sources if source.on_every_page]


_last_loaded = Site()


def get_site(request: HttpRequest | None) -> Site:
    """Load the site once for each `request`.

    An error page has no request and may have no database, so it gets the site last loaded.
    """
    global _last_loaded
    if request is None:
        return _last_loaded
    if "entree.site" not in request.META:
        site_settings = SiteSettings.objects.first() or SiteSettings()
        request.META["entree.site"] = _last_loaded = Site(
            site_settings, list(DataSource.objects.all())
        )
    return request.META["entree.site"]


def build_public_url(request: HttpRequest, path: str) -> str:
    """Return the absolute URL of `path`, on the host of ENTREE_PUBLIC_URL if that is set."""
    return urljoin(
        settings.ENTREE_PUBLIC_URL or request.build_absolute_uri("/"), get_public_path(path)
    )
