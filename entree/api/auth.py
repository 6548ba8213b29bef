"""API key authentication and scopes."""

from typing import Any

from django.http import HttpRequest
from ninja.errors import AuthenticationError, AuthorizationError
from ninja.security import HttpBearer

from entree.accounts.models import ApiKey
from entree.accounts.services import ActiveApiKey, find_api_key


class ApiKeyAuth(HttpBearer):
    """Answers 401 without a valid key, and 403 if the key lacks `scope`."""

    def __init__(self, scope: ApiKey.Scope) -> None:
        super().__init__()
        self.scope = scope

    def authenticate(self, request: HttpRequest, token: str) -> ActiveApiKey | None:
        key = find_api_key(token)
        if key and self.scope not in key.scopes:
            raise AuthorizationError(message=f"This API key lacks the scope “{self.scope}”.")
        return key


_authenticate_for_customers = ApiKeyAuth(ApiKey.Scope.CUSTOMERS)
# The `openapi_extra` of an operation that calls `require_api_key`. Without it, the interactive
# documentation does not send the key.
OPTIONAL_API_KEY: dict[str, Any] = {"security": [{ApiKeyAuth.__name__: []}, {}]}


def require_api_key(request: HttpRequest) -> None:
    """Raise an error unless `request` has a key that may name a `customer`."""
    if not _authenticate_for_customers(request):
        raise AuthenticationError(message="Naming a customer needs a valid API key.")
