from typing import Any

from django import template
from django.contrib import admin

from entree.curation.background import collect_results

register = template.Library()


@register.filter("percent")
def format_percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


@register.filter("model_admin")
def get_model_admin(opts: Any) -> admin.ModelAdmin:
    return admin.site.get_model_admin(opts.model)


@register.simple_tag(takes_context=True)
def collect_background_results(context: template.Context) -> list[str]:
    return collect_results(context["request"]) if context.get("has_permission") else []
