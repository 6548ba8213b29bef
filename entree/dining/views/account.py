"""Optional accounts: sign-up, sign-in, passwords and deletion."""

from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, logout
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.messages.views import SuccessMessageMixin
from django.core.mail import send_mail
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse, reverse_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from entree.accounts import confirmation, forms
from entree.accounts.models import User
from entree.accounts.services import ensure_account_visitor
from entree.dining.presenters.taste import summarize_history
from entree.dining.visitors import get_browser_visitor, sanitize_redirect_url
from entree.visits.privacy import erase_account, set_learning, transfer_history

_PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"
# Session key: the account that this browser has the password of, while it awaits confirmation.
_PENDING_SIGN_UP = "pending_sign_up"


@never_cache
@require_safe
@login_required(redirect_field_name=None)
def show_account(request: HttpRequest) -> HttpResponse:
    context = {"browser_history": summarize_history(get_browser_visitor(request))}
    return render(request, "dining/account/account.html", context)


@never_cache
@sensitive_post_parameters()
def sign_up(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect("account")
    form = forms.SignUpForm(request.POST if request.method == "POST" else None)
    keeps_history = "leave_history" not in request.POST
    if form.is_valid():
        try:
            user = form.save()
        except IntegrityError:
            form.add_error("email", forms.ADDRESS_TAKEN_MESSAGE)
        else:
            if confirmation.needs_confirmation(user):
                return _request_confirmation(request, user, keeps_history=keeps_history)
            return _complete_sign_up(request, user, keeps_history=keeps_history)
    history = summarize_history(get_browser_visitor(request))
    context = {"form": form, "browser_history": history, "keeps_history": keeps_history}
    return render(request, "dining/account/sign_up.html", context)


@never_cache
@require_safe
def show_confirmation_sent(request: HttpRequest) -> HttpResponse:
    pending = request.session.get(_PENDING_SIGN_UP)
    user = pending and User.objects.filter(pk=pending["user_id"], awaits_confirmation=True).first()
    if not user:
        return redirect("account")
    return render(request, "dining/account/confirmation_sent.html", {"address": user.email})


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def confirm_address(request: HttpRequest, token: str) -> HttpResponse:
    """Confirm only on POST, because mail scanners follow links."""
    user = confirmation.find_user_by_token(token)
    if user and not user.awaits_confirmation:
        messages.success(request, _("That address is confirmed."))
        return redirect("account")
    if user is None or request.method != "POST":
        return render(request, "dining/account/confirm.html", {"address": user and user.email})
    confirmation.confirm_address(user)
    # The link alone signs no one in: the address may have been mistyped, and be a stranger's.
    pending = request.session.pop(_PENDING_SIGN_UP, None)
    if pending and pending["user_id"] == user.pk:
        return _complete_sign_up(request, user, keeps_history=pending["keeps_history"])
    messages.success(request, _("Your address is confirmed. Sign in to use your account."))
    return redirect("sign_in")


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@login_required(redirect_field_name=None)
def claim_history(request: HttpRequest) -> HttpResponse:
    """Ask whether the browser's anonymous history belongs to the signed-in account."""
    next_url = sanitize_redirect_url(request, request.GET.get("next"), reverse("taste"))
    browser = get_browser_visitor(request)
    history = summarize_history(browser)
    if browser is None or not history:
        return redirect(next_url)
    account = ensure_account_visitor(cast(User, request.user))
    if request.method != "POST":
        context = {"browser_history": history, "learns_more": account.learns > browser.learns}
        return render(request, "dining/account/claim_history.html", context)
    if request.POST.get("history") == "mine":
        transfer_history(account, browser)
        messages.success(request, _("What you did in this browser is now in your account."))
    return redirect(next_url)


@require_POST
@login_required(redirect_field_name=None)
def delete_account(request: HttpRequest) -> HttpResponse:
    user = User.objects.get(username=request.user.get_username())
    if user.is_staff:
        messages.error(request, _("A staff account is deleted in the admin."))
        return redirect("account")
    erase_account(user)
    logout(request)
    messages.success(request, _("Your account and everything in it are deleted."))
    return redirect("home")


class SignInView(auth_views.LoginView):
    template_name = "dining/account/sign_in.html"
    form_class = forms.SignInForm

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.user.is_authenticated and "next" not in request.GET:
            return redirect("account")
        return super().get(request, *args, **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        user = cast(User, form.get_user())
        if confirmation.needs_confirmation(user):
            return _request_confirmation(self.request, user, keeps_history=None)
        return super().form_valid(form)

    def get_success_url(self) -> str:
        next_url = super().get_success_url()
        if summarize_history(get_browser_visitor(self.request)):
            return reverse("claim_history", query={"next": next_url})
        return next_url


class ChangePasswordView(SuccessMessageMixin, auth_views.PasswordChangeView):
    template_name = "dining/account/password.html"
    form_class = forms.ChangePasswordForm
    success_url = reverse_lazy("account")
    success_message = gettext_lazy(
        "Your password is changed, and your other devices are signed out."
    )


class ForgotPasswordView(SuccessMessageMixin, auth_views.PasswordResetView):
    template_name = "dining/account/forgot.html"
    subject_template_name = "dining/account/reset_subject.txt"
    email_template_name = "dining/account/reset_mail.txt"
    success_url = reverse_lazy("sign_in")
    success_message = gettext_lazy(
        "If that address has an account, we will mail it a link that works for an hour. "
        "If none comes in a few minutes, ask again."
    )

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not settings.ENTREE_SENDS_MAIL:
            return render(request, "dining/account/no_mail.html")
        return super().dispatch(request, *args, **kwargs)


class ResetPasswordView(SuccessMessageMixin, auth_views.PasswordResetConfirmView):
    template_name = "dining/account/password.html"
    form_class = forms.NewPasswordForm
    success_url = reverse_lazy("sign_in")
    success_message = gettext_lazy("Your password is changed. Sign in with the new one.")

    def form_valid(self, form: Any) -> HttpResponse:
        confirmation.confirm_address(form.user)  # The reset link was mailed to the address too.
        return super().form_valid(form)


def _request_confirmation(
    request: HttpRequest, user: User, *, keeps_history: bool | None
) -> HttpResponse:
    """Mail `user` a confirmation link. `keeps_history` is None if the diner was not asked."""
    path = reverse("confirm_address", args=[confirmation.make_confirmation_token(user)])
    context = {"address": user.email, "url": request.build_absolute_uri(path)}
    body = render_to_string("dining/account/confirmation_mail.txt", context)
    send_mail(_("Confirm your account"), body, None, [user.email])
    request.session[_PENDING_SIGN_UP] = {"user_id": user.pk, "keeps_history": keeps_history}
    request.session.set_expiry(int(confirmation.CONFIRMATION_TIMEOUT.total_seconds()))
    return redirect("confirmation_sent")


def _complete_sign_up(
    request: HttpRequest, user: User, *, keeps_history: bool | None
) -> HttpResponse:
    login(request, user, _PASSWORD_BACKEND)
    browser = get_browser_visitor(request)
    if browser and keeps_history:
        account = ensure_account_visitor(user)
        set_learning(account, enabled=browser.learns)
        transfer_history(account, browser)
        messages.success(
            request, _("Your account is ready, and holds all that you have done so far.")
        )
    else:
        messages.success(request, _("Your account is ready."))
    return redirect("claim_history" if keeps_history is None else "taste")
