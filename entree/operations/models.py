import secrets

from django.db import models


def generate_secret() -> str:
    return secrets.token_urlsafe(50)


class Secret(models.Model):
    """A random value shared by all servers. It is not registered in the admin."""

    name = models.CharField(max_length=20, primary_key=True)
    value = models.TextField(default=generate_secret)

    def __str__(self) -> str:
        return self.name
