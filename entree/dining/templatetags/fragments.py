"""`{% memoize variable... %}`, which renders a template fragment once for each set of values.

Unlike Django's `{% cache %}`, it cannot go stale: the fragment sees only the variables that it
lists. `result.card` is an attribute, and is seen as `card`. The values must be immutable and
hashable. Each block keeps its `DEFAULT_SIZE` most recent outputs, or as many as `size=N` says.
"""

from functools import lru_cache, reduce
from typing import Any

from django import template
from django.template.base import Parser, Template, Token
from django.urls import get_script_prefix
from django.utils.translation import get_language

DEFAULT_SIZE = 512

register = template.Library()


@register.tag("memoize")
def parse_memoize(parser: Parser, token: Token) -> MemoizeNode:
    variables, size = token.split_contents()[1:], DEFAULT_SIZE
    if variables and variables[-1].startswith("size="):
        size = int(variables.pop().removeprefix("size="))
    body = parser.parse(["endmemoize"])
    parser.delete_first_token()
    return MemoizeNode(variables, body, size)


class MemoizeNode(template.Node):
    def __init__(self, variables: list[str], nodelist: template.NodeList, size: int) -> None:
        self.paths, self.nodelist = [variable.split(".") for variable in variables], nodelist
        self._get_output = lru_cache(size)(self._render_body)

    def render(self, context: template.Context) -> str:
        # These are slow to read, and constant while a template renders.
        if (locale := context.render_context.get(__name__)) is None:
            locale = context.render_context[__name__] = (get_language(), get_script_prefix())
        values = [reduce(getattr, path[1:], context.get(path[0])) for path in self.paths]
        return self._get_output(context.template, locale, *values)

    def _render_body(self, root: Template, locale: tuple[str, str], *values: Any) -> str:
        """`locale` holds the language and the script prefix, only to make them part of the key."""
        names = (path[-1] for path in self.paths)
        context = template.Context(dict(zip(names, values, strict=True)))
        with context.render_context.push_state(root), context.bind_template(root):
            return self.nodelist.render(context)
