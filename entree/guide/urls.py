"""No route here can shadow a city or a restaurant.

Each starts with a reserved segment, or has a dot in its first segment, which no slug has, or goes
below a restaurant's own path.
"""

from django.contrib.sitemaps import views as sitemap_views
from django.urls import include, path, re_path

from entree.guide.sitemaps import SITEMAPS
from entree.guide.views import assets, browse, clicks, editorial, maps, pages

_city = [
    path("", browse.show_restaurants, name="browse"),
    path("pins.json", browse.serve_pins, name="browse_pins"),
    path("link-pins.json", maps.serve_link_pins, name="link_pins"),
    path("cuisine/<slug:cuisine>/", browse.show_restaurants, name="browse_cuisine"),
    path(
        "neighbourhood/<slug:neighbourhood>/", browse.show_restaurants, name="browse_neighbourhood"
    ),
    path("lists/<slug:list_slug>/", editorial.show_list, name="editorial_list"),
    path("lists/<slug:list_slug>/pins.json", editorial.serve_pins, name="editorial_pins"),
]
urlpatterns = [
    path("", pages.show_home, name="home"),
    path("about/", pages.show_about, name="about"),
    path("about/imprint/", pages.show_imprint, name="imprint"),
    path("robots.txt", pages.serve_robots, name="robots"),
    path(
        "sitemap.xml",
        sitemap_views.index,
        {"sitemaps": SITEMAPS, "sitemap_url_name": "sitemap_section"},
        name="sitemap",
    ),
    path(
        "sitemap-<slug:section>.xml",
        sitemap_views.sitemap,
        {"sitemaps": SITEMAPS},
        name="sitemap_section",
    ),
    re_path(r"^theme-(?P<colour>[0-9a-fA-F]{6})\.css$", assets.serve_theme, name="theme"),
    path("logo-<slug:key>.png", assets.serve_logo, name="logo"),
    path("photo-<slug:key>.jpg", assets.serve_photo, {"column": "large"}, name="photo"),
    path("thumbnail-<slug:key>.jpg", assets.serve_photo, {"column": "thumbnail"}, name="thumbnail"),
    path("cities/<slug:slug>/", include(_city)),
    path("visits/<slug:token>/<int:number>/pins.json", maps.serve_screen_pins),
    path("<slug:slug>/<str:ref>/pins.json", maps.serve_restaurant_pins, name="restaurant_pins"),
    path("<slug:slug>/<str:ref>/clicks/<slug:link>/", clicks.count_click, name="count_click"),
]
