"""How much processor time a container or a systemd unit may use, as its control groups state it."""

from contextlib import suppress
from pathlib import Path, PurePosixPath


def read_cpu_quota(root: Path = Path("/")) -> float | None:
    """In cores: the tightest of this process's group and those above it. None where there is no limit."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return None
    quotas = []
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if not controllers:  # version 2
            mount, files = root / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may see its own group at the top, under a path that only the host has.
        own = PurePosixPath(group.lstrip("/"))
        for level in (own, *own.parents):
            with suppress(OSError, ValueError):  # no limit is written "max" or -1
                quota, period = map(
                    int, " ".join((mount / level / name).read_text() for name in files).split()
                )
                quotas += [quota / period] if quota > 0 else []
    return min(quotas, default=None)
