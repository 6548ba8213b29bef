"""Mail through the task queue to a local SMTP server that requires TLS and a login."""

import email
import email.policy
import ssl
from contextlib import contextmanager

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.core.mail import send_mail
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from benchmarks.servers import find_free_port, wait_for
from entree.common.mail import discard_queued_mail
from entree.operations.task_queue import run_next_task
from entree.settings import MAILERS
from entree.settings.mail import build_mailer
from tests.operations.sites import PASSWORD, HttpClient

pytestmark = pytest.mark.filterwarnings("ignore::Warning:aiosmtpd")


class MailServer:
    def __init__(self, directory):
        self.port, self.messages = find_free_port(), []
        self.ca_path = directory / "ca.pem"
        self.tls_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_path)
        authority.issue_cert("127.0.0.1").configure_cert(self.tls_context)

    def get_url(self, scheme="smtp+tls", password="p%40ss"):
        return f"{scheme}://guide%40example.org:{password}@127.0.0.1:{self.port}"

    @contextmanager
    def run_server(self, scheme="smtp+tls"):
        options = {"ssl_context": self.tls_context, "auth_require_tls": False}
        if scheme == "smtp+tls":
            options = {"tls_context": self.tls_context, "require_starttls": True}
        controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            ready_timeout=60,
            auth_required=True,
            authenticator=self.authenticate,
            **options,
        )
        controller.start()
        try:
            yield
        finally:
            controller.stop()

    def authenticate(self, server, session, envelope, mechanism, credentials):
        is_valid = tuple(credentials) == (b"guide@example.org", b"p@ss")
        return AuthResult(success=is_valid, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return f"550 No such user {address}" if address.startswith("unknown") else "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return "250 OK"


@pytest.fixture
def mail_server(tmp_path, monkeypatch):
    server = MailServer(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.ca_path))
    return server


@pytest.fixture
def send_through(settings, db):
    def send_through(url, recipient="diner@example.org"):
        settings.MAILERS = MAILERS | {"delivery": build_mailer(url)}
        send_mail("Entrée", "Voilà.", None, [recipient])
        assert run_next_task()

    return send_through


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl", "smtps"])
def test_mail_is_sent_over_tls_with_login(mail_server, send_through, scheme):
    with mail_server.run_server(scheme):
        send_through(mail_server.get_url(scheme))
    (message,) = mail_server.messages
    assert (message["Subject"], message.get_content().strip()) == ("Entrée", "Voilà.")
    assert not DBTaskResult.objects.exists()


def test_mail_is_retried_after_outage(mail_server, send_through):
    send_through(mail_server.get_url())
    assert "Cannot send mail" in DBTaskResult.objects.get(status="READY").traceback
    DBTaskResult.objects.update(run_after=timezone.now())
    with mail_server.run_server():
        assert run_next_task()
    assert len(mail_server.messages) == 1


def test_mail_is_not_sent_to_untrusted_server(mail_server, send_through, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with mail_server.run_server():
        send_through(mail_server.get_url())
    assert "certificate verify failed" in DBTaskResult.objects.get().traceback
    assert not mail_server.messages


def test_wrong_password_is_reported_without_password(mail_server, send_through):
    with mail_server.run_server():
        send_through(mail_server.get_url(password="hunter2"))
    traceback = DBTaskResult.objects.get(status="READY").traceback
    assert "535" in traceback
    assert "hunter2" not in traceback


def test_unknown_recipient_fails_and_can_be_discarded(mail_server, send_through):
    with mail_server.run_server():
        send_through(mail_server.get_url(), "unknown@example.org")
    assert "unknown@" not in DBTaskResult.objects.get(status="FAILED").traceback
    discard_queued_mail("other@example.org")
    assert DBTaskResult.objects.exists()
    discard_queued_mail("Unknown@example.org")
    assert not DBTaskResult.objects.exists()


def test_password_reset_is_delivered_once_mail_server_is_up(mail_server, create_site, sample):
    site = create_site(sample, ENTREE_EMAIL_URL=mail_server.get_url())
    site.run_python(
        "from entree.accounts.models import User;"
        f"User.objects.create_user('ada', 'ada@example.org', {PASSWORD!r})"
    )
    with site.serve() as server:
        response = HttpClient(server).submit_form("/account/forgot/", email="ada@example.org")
        assert response.status_code == 302
        wait_for(lambda: "will be retried" in server.output)
        with mail_server.run_server():
            (message,) = wait_for(lambda: mail_server.messages)
    assert f"{server.url}/account/reset/" in message.get_content()
