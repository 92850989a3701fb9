import json

import pytest
from typer.testing import CliRunner

from speechseq.cli.main import app


@pytest.fixture
def command():
    """Runs in this process, since the libraries take seconds to import. Our errors are raised."""

    def invoke(*arguments, status=0, **options):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return invoke


@pytest.fixture
def write(tmp_path):
    def write_file(name, *lines, end="\n", encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(line + end for line in lines).encode(encoding))
        return path

    return write_file
