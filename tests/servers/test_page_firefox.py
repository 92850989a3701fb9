"""The parts of the page in which browsers differ."""

import shutil

import pytest

from tests.servers.browsing import made_by_ffmpeg, result_of, said
from tests.servers.firefox import ENTER, started_firefox
from tests.servers.serving import wait_until
from tests.support import HELLO

FIREFOX = shutil.which("firefox-esr")
TEXT = "document.querySelector('.words')?.textContent"


@pytest.mark.slow
@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
def test_a_film_is_corrected_and_kept_and_the_microphone_is_heard(real, tmp_path):
    def count_heard():
        return real.metric("audio_seconds_total", kind="live") or 0

    film, result = tmp_path / "dolby.mp4", tmp_path / "dolby.json"
    picture = ["-f", "lavfi", "-i", "color=size=160x90:rate=5:duration=5"]
    made_by_ffmpeg(film, "-c:v libx264 -pix_fmt yuv420p -c:a ac3 -ar 48000", *picture, "-i", HELLO)
    result.write_text(result_of(said("Ask ~Shivon, not Ann.", 0.5)).to_format("json"))
    with started_firefox(FIREFOX, tmp_path) as tab:
        tab.go(real.url)
        tab.choose("#file", result, film)
        tab.wait_for("player.videoWidth && dub.duration > 3")
        tab.click(".word.doubtful")
        tab.type("Siobhan Lee" + ENTER)
        assert tab.evaluate(TEXT) == "Ask Siobhan Lee, not Ann."
        tab.wait_for("player.textTracks[0]?.cues?.[0]?.text.includes('Siobhan Lee')")
        tab.reload()
        tab.wait_for(f"{TEXT} === 'Ask Siobhan Lee, not Ann.' && player.videoWidth")

        before = count_heard()
        tab.click("#talk")
        tab.wait_for("talk.textContent === 'Stop'")
        wait_until(lambda: count_heard() > before + 0.5)
        tab.click("#talk")
        tab.wait_for("!document.getElementById('live-status').textContent && player.duration > 0.5")
