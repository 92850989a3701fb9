"""ONNX Runtime's CUDA provider, played by the CPU. It tests only the logic around a card."""

import threading
from types import SimpleNamespace

import onnxruntime

from speechseq.runtime import devices
from speechseq.runtime.onnx_session import CPU, CUDA

_OUT_OF_MEMORY = "BFCArena::AllocateRawInternal Failed to allocate memory for requested buffer of size 9"


class FakeCard:
    """`shapes` has the batch size and frames of each call to a FastConformer on the card, and `bound`
    the names of that call's inputs and outputs. Only a card that `is_new` has a trial on its first use.
    """

    def __init__(self, monkeypatch, is_new=False):
        if not is_new:
            monkeypatch.setattr("speechseq.models.loading.load_tried", lambda _, load, __: load())
        self.bound = []
        self.has_driver, self.room_frames, self.error, self.is_faulty = True, float("inf"), None, False
        self.graphs, self.shapes, self.is_open = [], [], threading.Event()
        self.is_open.set()
        self._real = onnxruntime.InferenceSession
        monkeypatch.setattr(devices, "nvidia_card_present", lambda: True)
        monkeypatch.setattr(devices, "why_no_onnx_cuda", lambda: None)
        monkeypatch.setattr(devices, "why_no_torch_cuda", lambda: "this build of torch has no CUDA")
        monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: self.has_driver or print("Failed to load"))
        monkeypatch.setattr(onnxruntime, "InferenceSession", self._open)
        monkeypatch.setattr(onnxruntime.OrtValue, "ortvalue_from_numpy", lambda array, _: array)

    def _open(self, path, options, providers, **more):
        session = self._real(path, options, [CPU], **more)
        if providers == [CPU] or not self.has_driver:
            return session
        self.graphs += [] if isinstance(path, bytes) else [f"{path.parent.name}/{path.stem}"]
        return SimpleNamespace(
            get_providers=lambda: [CUDA, CPU],
            run=session.run,
            io_binding=_Binding,
            run_with_iobinding=lambda binding: self._run(session, binding),
        )

    def _run(self, session, binding):
        size, mel_frames, _ = binding.inputs["features"].shape
        self.shapes.append((size, mel_frames // 8))
        self.bound.append({*binding.inputs, *binding.outputs})
        assert self.is_open.wait(120)
        if self.error or size * mel_frames // 8 > self.room_frames:
            raise RuntimeError(self.error or _OUT_OF_MEMORY)
        binding.results = session.run(binding.outputs, binding.inputs)
        binding.results[0] = -binding.results[0] if self.is_faulty else binding.results[0]


class _Binding:
    def __init__(self):
        self.inputs, self.outputs, self.results = {}, [], []
        self.bind_cpu_input = self.inputs.__setitem__

    def bind_ortvalue_input(self, name, value):
        self.inputs[name] = value.numpy()

    def bind_output(self, name, device):
        assert device == "cuda"
        self.outputs.append(name)

    def get_outputs(self):
        return [SimpleNamespace(numpy=result.view) for result in self.results]
