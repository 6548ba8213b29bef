"""Expected errors, whose messages are shown to the user. `status` is the HTTP status code."""


class ApplicationError(Exception):
    """The request cannot be fulfilled, for the reason in the message."""

    status = 422


class NotFoundError(ApplicationError):
    status = 404


class ConflictError(ApplicationError):
    """The request is valid, but conflicts with the current state or a concurrent operation."""

    status = 409


def get_first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
