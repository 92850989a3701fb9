"""Whether CUDA really works. A build of ONNX Runtime lists its provider even without a driver."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from speechseq.errors import DeviceError
from speechseq.runtime.onnx_session import OnnxSession

_SIDE = 8


def probe_onnx_cuda() -> None:
    """Runs a convolution and a product on the card, which need cuDNN and cuBLAS."""
    image = np.random.default_rng(0).standard_normal((1, 1, _SIDE, _SIDE), np.float32)
    nodes = [
        helper.make_node("Conv", ["image", "kernel"], ["filtered"], pads=[1] * 4),
        helper.make_node("MatMul", ["filtered", "image"], ["product"]),
    ]
    given, result = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, image.shape) for name in ("image", "product")
    )
    kernel = numpy_helper.from_array(np.full((1, 1, 3, 3), 0.1, np.float32), "kernel")
    graph = helper.make_graph(nodes, "probe", [given], [result], [kernel])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
    on_card, on_cpu = (
        OnnxSession(model.SerializeToString(), 1, cuda=cuda).run({"image": image})[0]
        for cuda in (True, False)
    )
    if not np.allclose(on_card, on_cpu, atol=0.05):  # cards multiply float32 with 10 bits of precision
        raise DeviceError("ONNX Runtime computes other results on the card than on the CPU")
