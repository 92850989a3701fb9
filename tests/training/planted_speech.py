"""Made-up outputs of the tiny CTC network, which a decoder learns to read in seconds."""

import string

import numpy as np
import torch

from speechseq.models.attention.network import AttentionRecognizer
from speechseq.training.attention.aligned_speech import Aligned
from speechseq.training.attention.task import AttentionTaskOptions, joint_loss
from tests.support import planted

TOKENS = [*"\u2581" + string.ascii_lowercase, "_"]
BLANK = 27


def example(random):
    tokens = random.integers(0, BLANK, random.integers(1, 13)).tolist()
    states = np.repeat(np.arange(2 * len(tokens) + 1), random.integers(1, 3, 2 * len(tokens) + 1))
    path = [TOKENS[tokens[state // 2] if state % 2 else BLANK] for state in states]
    return Aligned(planted(path, TOKENS).astype(np.float16), states, tokens)


def trained(steps, **keys):
    torch.manual_seed(0)
    options, random = AttentionTaskOptions(width=64, **keys), np.random.default_rng(0)
    network = AttentionRecognizer(len(TOKENS), BLANK, options)
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        joint_loss(network, [example(random) for _ in range(16)], options).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
    return network.eval()
