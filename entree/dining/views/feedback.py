"""Takes the answer to the question about a diner's last choice."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from entree.accounts.models import Visitor
from entree.common.exceptions import ApplicationError
from entree.dining.views.shortcuts import handle_application_errors
from entree.dining.visitors import require_visitor, sanitize_redirect_url
from entree.visits.feedback import record_feedback
from entree.visits.models import Feedback


class FeedbackForm(forms.Form):
    visit = forms.CharField(max_length=32)
    outcome = forms.ChoiceField(choices=Feedback.Outcome)
    was_quiet = forms.NullBooleanField()


@require_visitor
@handle_application_errors
def submit_feedback(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    form = FeedbackForm(request.POST)
    if not form.is_valid():
        raise ApplicationError(_("Choose one of the answers."))
    data = form.cleaned_data
    record_feedback(visitor, data["visit"], data["outcome"], data["was_quiet"])
    if data["outcome"] in Feedback.ATTENDED:
        messages.success(request, _("Thank you. Your answer helps other diners."))
    return redirect(sanitize_redirect_url(request, request.POST.get("next")))
