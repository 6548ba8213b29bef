"""Counts clicks on a restaurant's outbound links, which the browser reports as a ping."""

from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from entree.catalogue.selectors import get_restaurant
from entree.dining.views.shortcuts import handle_application_errors
from entree.guide.models import DailyClicks


@csrf_exempt  # a ping cannot carry a token, and nothing is done in a visitor's name
@require_POST
@handle_application_errors
def count_click(request: HttpRequest, slug: str, ref: str, link: str) -> HttpResponse:
    if link not in DailyClicks.Link.values:
        raise Http404
    clicks, is_new = DailyClicks.objects.get_or_create(
        restaurant=get_restaurant(f"{slug}:{ref}"), day=timezone.now().date(), link=link
    )
    if not is_new:
        DailyClicks.objects.filter(pk=clicks.pk).update(count=F("count") + 1)
    return HttpResponse(status=204)
