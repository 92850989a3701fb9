import re

import pytest

import speechseq
from tests.support import HELLO, HELLO_TEXT, run


@pytest.mark.slow
def test_the_real_model_agrees_with_torch_and_its_folder_transcribes(recognizer, tmp_path):
    result = run("export", "-o", tmp_path / "model", "--precision", "int8")
    assert float(re.search(r"same best token: ([\d.]+)%", result.stdout)[1]) > 90
    assert speechseq.load(tmp_path / "model", device="cpu", plain=True).transcribe(HELLO).text == HELLO_TEXT
    assert "exists already" in run("export", "-o", tmp_path / "model").stderr
