from tests.operations.conftest import create_site  # noqa: F401
