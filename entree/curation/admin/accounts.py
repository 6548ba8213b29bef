"""Users, groups, visitors and API keys."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, reverse
from django.utils import timezone

from entree.accounts.models import ApiKey, SavedPlace, User, Visitor
from entree.accounts.services import create_api_key, find_api_key, make_visitor_key
from entree.curation.admin.base import (
    EntreeAdmin,
    ObjectTool,
    ReadOnlyAdmin,
    get_changelist_url,
    render_badge,
)
from entree.curation.admin.deletion import DeletionImpact
from entree.curation.admin.filters import AutocompleteFilter
from entree.curation.admin.locking import OptimisticLockingForm
from entree.curation.admin.widgets import is_id
from entree.curation.permissions import CURATORS_GROUP_NAME, ensure_curators_group
from entree.curation.signals import DELETED_USERNAME
from entree.visits.models import Order, Visit
from entree.visits.privacy import erase_account, erase_visitor

_SUPERUSER_FLAGS = {"is_active": True, "is_staff": True, "is_superuser": True}
_REVOKE_PERMISSION = "accounts.change_apikey"

admin.site.unregister(Group)


def _has_last_superuser(user_ids: Any) -> bool:
    """Return whether every superuser who can sign in is among `user_ids`."""
    superusers = User.objects.filter(**_SUPERUSER_FLAGS)
    return superusers.exists() and not superusers.exclude(pk__in=user_ids).exists()


def _revoke_keys(keys: QuerySet[ApiKey]) -> str:
    revoked_count = keys.filter(revoked_at=None).update(revoked_at=timezone.now())
    return f"Keys revoked: {revoked_count}."


class UserForm(OptimisticLockingForm, UserChangeForm):
    def clean(self) -> Any:
        cleared_flags = [name for name in _SUPERUSER_FLAGS if self.cleaned_data.get(name) is False]
        if cleared_flags and _has_last_superuser([self.instance.pk]):
            raise forms.ValidationError(
                "This is the only superuser who can sign in. Make another one first."
            )
        return super().clean()


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin, EntreeAdmin):
    about = (
        f"“{CURATORS_GROUP_NAME}” regains its usual rights at each upgrade. "
        "For fewer, make another group."
    )


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, EntreeAdmin):
    form = UserForm
    list_display = ["username", "email", "is_staff", "is_superuser", "last_login"]
    add_fieldsets = [
        (None, {"fields": ["username", "password1", "password2", "is_staff", "groups"]})
    ]
    readonly_fields = ["last_login", "date_joined"]
    actions = ["make_curators"]
    protected_advice = "Make another superuser first."
    deletion_note = (
        "Their visits, saved places and tastes are erased too. "
        "Their changes stay in the history, without their name."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).exclude(username=DELETED_USERNAME)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Grant staff status with a first group, whose permissions are useless without it."""
        user = form.instance
        had_group = user.groups.exists()
        super().save_related(request, form, formsets, change)
        if not user.is_staff and user.groups.exists() and not had_group:
            User.objects.filter(pk=user.pk).update(is_staff=True)
            messages.info(request, f"{user} is now staff too, and so can sign in to the admin.")

    @admin.action(description="Make curators", permissions=["change"])
    def make_curators(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        users = list(queryset)
        ensure_curators_group().user_set.add(*users)
        queryset.update(is_staff=True)
        messages.success(request, f"Now curators: {', '.join(map(str, users))}.")

    def compute_deletion_impact(self, queryset: QuerySet[Any]) -> DeletionImpact:
        impact = super().compute_deletion_impact(queryset)
        if _has_last_superuser(queryset.values("pk")):
            impact.protecting["the only superuser who can sign in"] = 1
        return impact

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            erase_account(user)


@admin.register(Visitor)
class VisitorAdmin(ReadOnlyAdmin):
    about = "Whoever a history belongs to. Deleting one erases that history."
    list_display = ["__str__", "user", "learns", "created_at"]
    list_filter = ["kind"]
    search_fields = ["key"]
    search_help_text = "A customer’s id, user name or number"
    deletable = True
    deletion_note = "Their visits are erased too. A platform’s orders stay, as no one’s."

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if not (term := search_term.strip()):
            return queryset, False
        matches = Q(key=make_visitor_key(Visitor.Kind.CUSTOMER, term))
        matches |= Q(user__in=User.objects.filter(username__iexact=term))
        return queryset.filter(matches | Q(pk=term) if is_id(term) else matches), False

    def get_object_tools(self, obj: Visitor) -> list[ObjectTool]:
        filters = {"visitor__id__exact": obj.pk}
        return [
            ObjectTool("Visits", get_changelist_url(Visit, **filters), "visits.view_visit"),
            ObjectTool("Orders", get_changelist_url(Order, **filters), "visits.view_order"),
            ObjectTool(
                "Saved places",
                get_changelist_url(SavedPlace, **filters),
                "accounts.view_savedplace",
            ),
        ]

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Visitor]) -> None:
        for visitor in queryset:
            erase_visitor(visitor)


@admin.register(SavedPlace)
class SavedPlaceAdmin(ReadOnlyAdmin):
    list_display = ["restaurant", "visitor", "saved_at"]
    list_filter = [("restaurant", AutocompleteFilter)]
    deletable = True


class ApiKeyForm(OptimisticLockingForm):
    scopes = forms.MultipleChoiceField(
        choices=ApiKey.Scope.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="A key without a scope only lifts the rate limit.",
    )


@admin.register(ApiKey)
class ApiKeyAdmin(EntreeAdmin):
    about = "A key lets a platform write the catalogue, name its customers and report their orders."
    form = ApiKeyForm
    list_display = ["name", "prefix", "scope_names", "created_at", "status_badge"]
    search_fields = ["name", "prefix"]
    ordering = ["-pk"]
    actions = ["revoke_selected"]
    already_saved_message = (
        "That key had already been made, and cannot be shown again. "
        "If you did not copy it, revoke it and make another."
    )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return ["name", "scopes", *self.get_readonly_fields(request, obj)]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"scopes": ApiKey.Scope.values}

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["prefix", "created_at", "revoked_at"] if obj else []

    def get_urls(self) -> list[URLPattern]:
        def revoke_key(key: ApiKey) -> str:
            return _revoke_keys(ApiKey.objects.filter(pk=key.pk))

        revoke_route = self.make_button_route("revoke", revoke_key, _REVOKE_PERMISSION)
        return [revoke_route, *super().get_urls()]

    def get_object_tools(self, obj: ApiKey) -> list[ObjectTool]:
        url = reverse("admin:accounts_apikey_revoke", args=[obj.pk])
        return [] if obj.revoked_at else [ObjectTool("Revoke", url, _REVOKE_PERMISSION, posts=True)]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            super().save_model(request, obj, form, change)
        else:
            obj.secret = create_api_key(obj.name, obj.scopes)
            obj.pk = (key := find_api_key(obj.secret)) and key.pk

    def response_add(
        self, request: HttpRequest, obj: Any, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Show the secret in this response. A message would store it in a cookie or session."""
        context = {"title": f"The key for {obj}", "secret": obj.secret}
        context |= self.admin_site.each_context(request)
        return TemplateResponse(request, "admin/curation/new_key.html", context)

    @admin.action(description="Revoke", permissions=["change"])
    def revoke_selected(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        messages.success(request, _revoke_keys(keys))

    @admin.display(description="scopes")
    def scope_names(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    @admin.display(description="status", ordering="revoked_at")
    def status_badge(self, key: ApiKey) -> str:
        return render_badge("Revoked", "bad") if key.revoked_at else render_badge("Active", "good")
