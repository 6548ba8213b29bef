"""Sending mail through the task queue, so that a request never waits for the mail server."""

from collections.abc import Sequence
from smtplib import SMTPRecipientsRefused
from typing import Any

from django.core.mail import EmailMessage, EmailMultiAlternatives, mailers
from django.core.mail.backends.base import BaseEmailBackend
from django.tasks import task
from django_tasks_db.models import DBTaskResult

from entree.common.exceptions import ApplicationError
from entree.common.tasks import TransientError

MAIL_QUEUE = "mail"


class QueuedEmailBackend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        for message in email_messages:
            deliver_mail.enqueue(_serialize_message(message))
        return len(email_messages)


@task(priority=20, queue_name=MAIL_QUEUE)
def deliver_mail(fields: dict[str, Any]) -> None:
    """Send `EmailMultiAlternatives(**fields)`. The worker deletes the task once it succeeds."""
    try:
        # Unlike `send`, the context manager also closes a connection whose login failed.
        with mailers["delivery"] as mailer:
            mailer.send_messages([EmailMultiAlternatives(**fields)])
    except SMTPRecipientsRefused as error:
        # The exception and the server's reply contain the address, which must not be logged.
        code = min(code for code, _ in error.recipients.values())
        error_class = ApplicationError if code >= 500 else TransientError
        raise error_class(f"The mail server refused the recipient with code {code}.") from None
    except OSError as error:  # includes SMTP and TLS errors
        raise TransientError(f"Cannot send mail through ENTREE_EMAIL_URL: {error}") from error


def discard_queued_mail(address: str) -> None:
    """Delete the waiting and failed messages to `address`."""
    for row in DBTaskResult.objects.filter(task_path=deliver_mail.module_path):
        if address.lower() in map(str.lower, row.args_kwargs["args"][0]["to"]):
            row.delete()


def _serialize_message(message: EmailMessage) -> dict[str, Any]:
    if message.attachments:
        raise ValueError("QueuedEmailBackend does not support attachments.")
    return {
        "subject": str(message.subject),
        "body": str(message.body),
        "from_email": message.from_email,
        "to": message.to,
        "cc": message.cc,
        "bcc": message.bcc,
        "reply_to": message.reply_to,
        "headers": message.extra_headers,
        "alternatives": [list(part) for part in getattr(message, "alternatives", [])],
    }
