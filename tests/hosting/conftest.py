from tests.site.conftest import city  # noqa: F401
