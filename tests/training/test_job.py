import pytest

from speechseq.progress import no_progress

torch = pytest.importorskip("torch")


def test_settings_that_the_user_edited_are_kept(tmp_path):
    from speechseq.training.config import Config
    from speechseq.training.job import CHECKPOINT, PLOT, SETTINGS, Job, check_folder

    def train():
        check_folder(tmp_path, config := Config(steps=1))
        network = torch.nn.Linear(1, 1)
        optimizers = [torch.optim.SGD(network.parameters(), 0.1)]
        job = Job(config, tmp_path, torch.device("cpu"), no_progress, 0)
        job.fit(network, optimizers, [1], 1, lambda _: network.weight.sum(), steps=1)
        for name in (CHECKPOINT, PLOT):  # as if it had been stopped at its start
            (tmp_path / name).unlink(missing_ok=True)

    train()
    edited = f"# my notes\n{(tmp_path / SETTINGS).read_text()}"
    (tmp_path / SETTINGS).write_text(edited)
    train()
    train()
    assert [path.read_text() for path in tmp_path.glob("*.bak")] == [edited]
