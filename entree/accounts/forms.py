"""Forms for diners' accounts. A diner's username is their email address."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.password_validation import validate_password
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from entree.accounts.confirmation import get_unused_sign_ups
from entree.accounts.models import User

PASSWORD_HELP_TEXT = _("At least 8 characters, and not a common password.")
ADDRESS_TAKEN_MESSAGE = _("This address already has an account. Sign in instead.")


def _make_password_field(autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(strip=False, max_length=1000, widget=widget, **options)


class SignUpForm(forms.Form):
    email = forms.EmailField(
        label=_("Email"), max_length=150, widget=forms.EmailInput({"autocomplete": "email"})
    )
    password = _make_password_field(
        "new-password", label=_("Password"), help_text=PASSWORD_HELP_TEXT
    )

    def clean_email(self) -> str:
        email = User.normalize_username(self.cleaned_data["email"]).lower()
        users = User.objects.filter(Q(username__iexact=email) | Q(email__iexact=email))
        if users.exclude(pk__in=get_unused_sign_ups()).exists():
            raise forms.ValidationError(ADDRESS_TAKEN_MESSAGE)
        return email

    def clean_password(self) -> str:
        password = self.cleaned_data["password"]
        validate_password(password, User(email=self.cleaned_data.get("email", "")))
        return password

    def save(self) -> User:
        """Create the user, or raise `IntegrityError` if a concurrent request took the address."""
        email = self.cleaned_data["email"]
        user = User(username=email, email=email, awaits_confirmation=settings.ENTREE_SENDS_MAIL)
        user.set_password(self.cleaned_data["password"])  # slow, so outside the transaction
        with transaction.atomic():
            get_unused_sign_ups().filter(username=email).delete()  # reserves no address
            user.save()
        return user


class SignInForm(auth_forms.AuthenticationForm):
    username = auth_forms.UsernameField(
        label=_("Email"),
        widget=forms.TextInput({"autocomplete": "username", "inputmode": "email"}),
    )
    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": _("That email and password do not match."),
    }

    def clean_username(self) -> str:
        # A staff username that is not an address is case-sensitive.
        name = self.cleaned_data["username"]
        return name.lower() if "@" in name else name


class NewPasswordForm(auth_forms.SetPasswordForm):
    new_password1 = _make_password_field(
        "new-password", label=_("New password"), help_text=PASSWORD_HELP_TEXT
    )
    new_password2 = _make_password_field("new-password", label=_("New password again"))


class ChangePasswordForm(NewPasswordForm, auth_forms.PasswordChangeForm):
    old_password = _make_password_field("current-password", label=_("Current password"))
