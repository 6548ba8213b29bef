"""The question about a diner's last choice, for any page that is not cached."""

from typing import Any

from django import template

from entree.dining.visitors import get_current_visitor
from entree.visits.feedback import find_open_question

register = template.Library()


@register.inclusion_tag("dining/parts/feedback.html", takes_context=True, name="feedback_question")
def build_question_context(context: template.RequestContext) -> dict[str, Any]:
    request = context.request
    return {"choice": find_open_question(get_current_visitor(request)), "next": request.path}
