import pytest

from speechseq.runtime.devices import why_no_onnx_cuda


@pytest.fixture(scope="module", params=["torch", "onnx"])
def card_backend(request):
    if request.param == "onnx" and (reason := why_no_onnx_cuda()):
        pytest.skip(reason)
    return request.param
