from django.template import Context, Template
from django.urls import get_script_prefix, set_script_prefix
from django.utils import translation


class CallCounter:
    call_count = 0

    def count_call(self):
        self.call_count += 1
        return self.call_count


def compile_fragment(arguments, body):
    template = Template(
        f"{{% load fragments i18n %}}{{% memoize {arguments} %}}{body}{{% endmemoize %}}"
    )
    return lambda **values: template.render(Context(values))


def test_memoize_renders_once_for_each_of_the_most_recent_values():
    render = compile_fragment("counter name size=2", "{{ name }}{{ counter.count_call }}")
    counter = CallCounter()
    outputs = [render(counter=counter, name=name) for name in "abacb"]
    assert outputs == ["a1", "b2", "a1", "c3", "b4"]


def test_memoize_shows_an_attribute_under_its_own_name():
    render = compile_fragment("number.real", "{{ real }}{{ number }}")
    assert [render(number=3 + 1j), render(number=4 + 1j)] == ["3.0", "4.0"]


def test_memoize_escapes_values_and_hides_unnamed_variables():
    render = compile_fragment("name", "{{ name }}{{ token }}")
    assert render(name="<b>", token="private") == "&lt;b&gt;"


def test_memoize_follows_the_language_and_the_script_prefix():
    render = compile_fragment("", "{% translate 'Undo' %} {% url 'home' %}")
    assert render() == "Undo /"
    with translation.override("de"):
        assert render() == f"{translation.gettext('Undo')} /" != "Undo /"
    previous_prefix = get_script_prefix()
    set_script_prefix("/guide/")
    try:
        assert render() == "Undo /guide/"
    finally:
        set_script_prefix(previous_prefix)
