"""A short survey that adds tastes and must-haves. It never removes one."""

from django.contrib import messages
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from entree.accounts.models import Visitor
from entree.accounts.preferences import add_must_haves, add_tastes, get_must_haves
from entree.catalogue.models import City, RestaurantTag
from entree.catalogue.selectors import get_city
from entree.dining.presenters.options import CityOptions, get_city_options
from entree.dining.services import get_city_recommender
from entree.dining.views.shortcuts import handle_application_errors
from entree.dining.visitors import get_current_visitor, require_visitor
from recommender.vocabulary import Facet


@never_cache
@handle_application_errors
def handle_survey(request: HttpRequest) -> HttpResponse:
    visitor = get_current_visitor(request)
    city = get_city(request.GET["city"]) if "city" in request.GET else _find_default_city(visitor)
    if city is None:
        return redirect("home")
    if request.method == "POST":
        return _store_answers(request, city=city)
    options = _get_survey_options(city)
    tastes = dict(visitor.tastes.values_list("pk", "name")) if visitor else {}
    must_haves = get_must_haves(visitor)
    context = {
        "city": city,
        "learns": visitor is None or visitor.learns,
        "tastes": tastes,
        "must_haves": must_haves,
        "cuisines": [option for option in options.cuisines if option.id not in tastes],
        "atmospheres": [option for option in options.atmospheres if option.id not in tastes],
        "needs": [option for option in options.must_haves if option.id not in must_haves],
    }
    return render(request, "dining/me/survey.html", context)


@require_visitor
def _store_answers(request: HttpRequest, visitor: Visitor, city: City) -> HttpResponse:
    resolve_tag = get_city_recommender(city).resolve_tag
    taste_ids = [resolve_tag(name) for name in request.POST.getlist("taste")]
    must_have_ids = [resolve_tag(name) for name in request.POST.getlist("must")]
    with transaction.atomic():
        add_must_haves(visitor, must_have_ids)
        add_tastes(visitor, taste_ids)
    if taste_ids and not visitor.learns:
        messages.warning(request, _("Learning is off, so your tastes were not saved."))
    if must_have_ids or (taste_ids and visitor.learns):
        messages.success(request, _("Saved. Your next visit starts from there."))
    return redirect(city)


def _find_default_city(visitor: Visitor | None) -> City | None:
    latest_visit = visitor.visits.order_by("started_at").last() if visitor else None
    if latest_visit:
        return latest_visit.city
    return _find_largest_tagged_city() or City.objects.order_by("size").last()


def _get_survey_options(city: City) -> CityOptions:
    """Return the options of `city` or, if it has no tags, those of a city that has."""
    options = get_city_options(get_city_recommender(city).snapshot)
    if options.cuisines or options.atmospheres or options.must_haves:
        return options
    return get_city_options(get_city_recommender(_find_largest_tagged_city() or city).snapshot)


def _find_largest_tagged_city() -> City | None:
    cuisine_links = RestaurantTag.objects.filter(
        restaurant__city=OuterRef("pk"), tag__facet=Facet.CUISINE
    )
    return City.objects.filter(Exists(cuisine_links)).order_by("size").last()
