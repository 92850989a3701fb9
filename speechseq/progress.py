"""How slow work reports to whoever shows it."""

from collections.abc import Callable

# What is being done, how much of it is, and the total where that is known.
Progress = Callable[[str, float, float | None], None]


def no_progress(task: str, done: float, total: float | None) -> None:
    pass
