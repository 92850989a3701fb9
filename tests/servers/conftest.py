import pytest

import speechseq
from speechseq.wake.daemon.config import settings_of
from tests.servers.browsing import browsers, page  # noqa: F401
from tests.servers.serving import Network, Served


@pytest.fixture(scope="module")
def real(recognizer):
    """A server with the real model."""
    with Served(recognizer, phrases=settings_of(None, {}, ["Hey computer", "goodnight moon"], [])) as served:
        yield served


@pytest.fixture(scope="session")
def babbler(tiny_exports):
    """A quick recogniser whose words mean nothing."""
    return speechseq.load(tiny_exports["float32"].path, device="cpu", plain=True, beam=1, threads=1)


@pytest.fixture(scope="module")
def quick(babbler):
    with Served(babbler) as served:
        yield served


@pytest.fixture
def network(babbler, monkeypatch):
    return Network(babbler, monkeypatch)
