"""Runs the shell examples of the manual against the sample, with curl replaced by a test client."""

import argparse
import json
import re
import shlex
from string import Template

import pytest
from django.conf import settings

from entree.accounts.services import create_api_key
from entree.imports.datasets.sample.loading import load_sample
from entree.visits.models import Order
from tests.platform.conftest import run_command


def list_commands(page, heading=""):
    """Return the commands of `page`, from the section `heading` only if that is given."""
    text = (settings.BASE_DIR / "docs" / page).read_text()
    if heading:
        text = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", " ")
    return [command.strip() for command in re.split(r"\n\s*(?=curl|entree|[A-Z]+=)", script)]


class Shell:
    def __init__(self, client, **variables):
        self.client, self.variables = client, variables

    def run_line(self, line):
        if assignment := re.fullmatch(r"([A-Z]+)=(?:\$\((.*)\)|(.*))", line):
            name, command, value = assignment.groups()
            self.variables[name] = value or self.run_line(command).strip()
            return ""
        line, _, field = line.partition(" | jq -r .")
        line = Template(line.replace("$$", "$$$$")).safe_substitute(self.variables)
        program, *arguments = shlex.split(line.partition(" > ")[0])
        output = {"entree": run_command, "curl": self.send_request}[program](*arguments)
        return json.loads(output)[field] if field else output

    def send_request(self, *arguments):
        parser = argparse.ArgumentParser()
        for name in ("url", "-X", "-H", "--json"):
            parser.add_argument(name)
        options = parser.parse_args(arguments)
        response = self.client.generic(
            options.X or ("POST" if options.json else "GET"),
            options.url,
            options.json or "",
            "application/json",
            headers=dict([options.H.split(": ")]) if options.H else {},
        )
        assert response.status_code in (200, 204), (arguments, response.text)
        return response.text


@pytest.mark.slow
def test_examples_run_against_sample(db, client):
    load_sample()
    outputs = list(map(Shell(client).run_line, list_commands("experiments.md")))
    assert Order.objects.get(ref="A-1").was_shown
    assert any("14.50" in output and "Order value" in output for output in outputs)
    assert ",spring," in outputs[-1]

    shell = Shell(client, KEY=create_api_key("manual"))
    for command in list_commands("api.md") + list_commands("dishes.md", "API"):
        shell.run_line(command)
    assert Order.objects.get(ref="A-1042").cancelled_at
