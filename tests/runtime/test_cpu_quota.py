import os

import pytest

from speechseq.runtime import devices
from speechseq.runtime.cpu_quota import read_cpu_quota

VERSION_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "max 100000\n"}, None),
        ("0::/a/b:c\n", {"a/cpu.max": "50000 100000\n", "a/b:c/cpu.max": "400000 100000\n"}, 0.5),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "150000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1.5),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        (None, {}, None),
    ],
)
def test_the_tightest_quota_is_found(tmp_path, membership, files, cores):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read_cpu_quota(tmp_path) == cores


@pytest.mark.parametrize(("quota", "threads"), [(None, 64), (32, 32), (100, 64), (2, 2), (2.5, 3), (0.1, 1)])
def test_threads_on_a_large_host_follow_the_quota(monkeypatch, quota, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(devices, "read_cpu_quota", lambda: quota)
    assert devices.default_threads() == threads
