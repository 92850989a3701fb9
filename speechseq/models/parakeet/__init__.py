"""NVIDIA's Parakeet: a FastConformer encoder under a CTC head or a transducer."""
