"""No container engine runs the tests, so these check what the files say against the code."""

import json
import shlex
import tomllib

import typer.main
import yaml

from speechseq.cli.main import app
from tests.support import ROOT

STEPS = [line.split(" ", 1) for line in (ROOT / "Dockerfile").read_text().splitlines() if line[:1].isupper()]
[SERVICE] = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"].values()


def test_the_image_gets_what_the_package_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    copied = {name for step, rest in STEPS if step == "COPY" for name in shlex.split(rest)[:-1]}
    assert copied == {"pyproject.toml", "speechseq", project["readme"], *project["license-files"]}
    assert {f"!{name}" for name in copied} <= set((ROOT / ".dockerignore").read_text().split())


def test_compose_fits_the_command_that_it_starts():
    _, name, *arguments = json.loads(dict(STEPS)["ENTRYPOINT"]) + SERVICE["command"]
    options = typer.main.get_command(app).commands[name].make_context(name, arguments).params
    assert SERVICE["ports"] == [f"127.0.0.1:8000:{options['port']}"]
    assert float(SERVICE["stop_grace_period"].removesuffix("s")) > options["max_stop"]
    [volume] = SERVICE["volumes"]
    assert f"SPEECHSEQ_CACHE={volume.partition(':')[2]}" in dict(STEPS)["ENV"].split()
