"""A study's consent page, and the page that forwards a participant to its questionnaire."""

import re
from urllib.parse import quote, urlencode, urlsplit

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.encoding import iri_to_uri
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from entree.accounts.models import Visitor
from entree.common.exceptions import ApplicationError, ConflictError
from entree.dining.experiments import get_running_experiment, get_visit_variant
from entree.dining.services import ScreenPresenter
from entree.dining.views.shortcuts import handle_application_errors
from entree.dining.visitors import get_visitor_key, require_visitor
from entree.experiments.assignment import RunningExperiment
from entree.experiments.models import PARTICIPANT_PLACEHOLDER, Enrollment, Experiment

_CODE_PATTERN = re.compile(r"[\w.-]{0,64}", re.ASCII)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@handle_application_errors
def handle_consent(request: HttpRequest, name: str) -> HttpResponse:
    """Show the consent text. Nothing is stored, not even the code, until the form is sent."""
    experiment = get_object_or_404(Experiment.objects.exclude(consent_text=""), name=name)
    running = get_running_experiment(experiment.city_id, experiment.city.model_revision)
    if running is None or running.experiment != experiment:
        raise ConflictError(_("This study has ended."))
    if not _CODE_PATTERN.fullmatch(code := request.GET.get("participant", "")):
        raise ApplicationError(_("The participant code in this link is not valid."))
    if request.method == "POST":
        return _enroll_participant(request, running=running, code=code)
    context = {"experiment": experiment, "city": experiment.city, "code": code}
    return render(request, "dining/study/consent.html", context)


@never_cache
@require_safe
def show_questionnaire_link(request: HttpRequest, name: str) -> HttpResponse:
    """Forward by `Refresh`: the content security policy blocks a form's redirect off the site."""
    enrollments = Enrollment.objects.exclude(experiment__questionnaire_url="")
    enrollment = enrollments.filter(experiment__name=name, visitor__key=get_visitor_key(request))
    if not (found := enrollment.first()):
        raise Http404
    url = _build_questionnaire_url(found)
    response = render(request, "dining/study/questionnaire.html", {"url": url})
    response["Refresh"] = f"0; url={url}"
    return response


def find_questionnaire_page(screen: ScreenPresenter) -> str | None:
    """Return the URL that follows a participant's choice on `screen`, if their study has one."""
    variant = get_visit_variant(screen.state) if screen.ended else None
    if variant and variant.experiment.questionnaire_url:
        return reverse("questionnaire", args=[variant.experiment.name])
    return None


@require_visitor
@handle_application_errors
def _enroll_participant(
    request: HttpRequest, visitor: Visitor, running: RunningExperiment, code: str
) -> HttpResponse:
    if not visitor.learns:
        raise ApplicationError(_("A study needs learning to be on. Turn it on in “My taste”."))
    running.enroll_participant(visitor, code)
    return redirect(running.experiment.city)


def _build_questionnaire_url(enrollment: Enrollment) -> str:
    """Put the participant's code in place of the placeholder, or else in the query string."""
    url, code = enrollment.experiment.questionnaire_url, enrollment.participant_code
    if PARTICIPANT_PLACEHOLDER in url:
        return iri_to_uri(url.replace(PARTICIPANT_PLACEHOLDER, quote(code)))
    parts = urlsplit(url)
    query = "&".join(filter(None, [parts.query, urlencode({"participant": code})]))
    return iri_to_uri(parts._replace(query=query).geturl())
