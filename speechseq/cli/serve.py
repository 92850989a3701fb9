"""`speechseq serve`."""

import logging
from contextlib import ExitStack
from pathlib import Path
from threading import Thread
from typing import Annotated
from urllib.parse import urlsplit

from typer import Option

from speechseq.cli.common import options, speakers
from speechseq.cli.common.recognition import Recognition, with_recognition
from speechseq.defaults import DEFAULT_BEAM, DEFAULT_MODEL
from speechseq.errors import SpeechseqError
from speechseq.extras import require
from speechseq.servers.limits import Limits

_log = logging.getLogger(__name__)


@with_recognition
def serve(
    recognition: Recognition,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="For HTTP and WebSocket.")] = 8000,
    open_page: Annotated[bool, Option("--open", help="Open the page in a browser.")] = False,
    api_key: Annotated[
        str | None, Option(metavar="KEY", envvar="SPEECHSEQ_API_KEY", help="Guards HTTP and WebSocket.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name by which clients reach this server.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(metavar="URL", help="A site whose pages may use this server.")
    ] = None,
    wyoming: Annotated[bool, Option(help="For Home Assistant. It has no authentication.")] = True,
    wyoming_host: Annotated[str | None, Option(metavar="HOST", help="[default: as --host]")] = None,
    wyoming_port: Annotated[int, Option(min=0, max=65535)] = 10300,
    wyoming_punctuation: Annotated[
        bool, Option("--wyoming-punctuation", help="Without it, Wyoming's text is plain.")
    ] = False,
    wyoming_partials: Annotated[
        bool, Option(help="Home Assistant ignores partial text, which is most of the work.")
    ] = True,
    zeroconf: Annotated[bool, Option("--zeroconf", help="Announce Wyoming on the local network.")] = False,
    wake: Annotated[
        list[str] | None, Option(metavar="PHRASE", help="A wake phrase. Repeat for more.")
    ] = None,
    detector: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A phrase from wake-train or wake-enroll.")
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="The phrases of the daemon's TOML.")] = None,
    sensitivity: Annotated[
        float | None, Option(min=0, max=1, help="Of the wake phrases.  [default: 0.5]")
    ] = None,
    pronounce: options.Pronounce = None,
    commands: options.Commands = None,
    explain: options.Explain = False,
    light: Annotated[bool, Option("--light", help="Wake phrases by the small network alone.")] = False,
    speaker_count: speakers.Count = None,
    speaker_clips: speakers.Clips = None,
    speaker_model: speakers.Model = None,
    max_upload: Annotated[float, Option(min=0.001, metavar="MB")] = Limits.upload_megabytes,
    max_audio: Annotated[float, Option(min=0.001, metavar="MINUTES")] = Limits.audio_minutes,
    max_idle: Annotated[float, Option(min=0.1, max=86_400, metavar="SECONDS")] = Limits.idle_seconds,
    max_quiet: Annotated[
        float,
        Option(min=0.1, max=86_400, metavar="SECONDS", help="For a Realtime session, after --max-idle."),
    ] = Limits.quiet_seconds,
    max_streams: Annotated[int, Option(min=1, help="Live, at once.")] = Limits.streams,
    max_files: Annotated[int, Option(min=1, help="Being read or waiting.")] = Limits.files,
    max_connections: Annotated[
        int | None, Option(min=1, help="On each port.  [default: 64 more than streams and files]")
    ] = None,
    min_rate: Annotated[
        int, Option(min=0, metavar="BYTES", help="Per second, from an upload or a stream.")
    ] = Limits.min_rate,
    max_stop: Annotated[
        float, Option(min=0, max=86_400, metavar="SECONDS", help="For accepted work, after SIGTERM.")
    ] = Limits.stop_seconds,
) -> None:
    """Serve a page, and OpenAI, Wyoming and Vosk clients. Needs the serve extra."""
    require("serve", "serve")
    from speechseq.cli.common.background_output import printing_in_background
    from speechseq.servers.guard import Access, host_name, is_loopback
    from speechseq.servers.log_limit import limiting_repeats
    from speechseq.servers.models import Models
    from speechseq.servers.server import Server, Wyoming, bound
    from speechseq.wake.daemon.config import settings_of

    if api_key is not None and not (api_key.isascii() and api_key.isprintable() and api_key.strip()):
        raise SpeechseqError("--api-key must be printable ASCII, and not empty")
    wyoming_host = wyoming_host or host
    if zeroconf and (not wyoming or is_loopback(wyoming_host)):
        raise SpeechseqError("--zeroconf needs Wyoming open to the network: add --wyoming-host 0.0.0.0")
    if wyoming and port == wyoming_port != 0:
        raise SpeechseqError("--port and --wyoming-port must differ")
    if wyoming_punctuation and recognition.plain:
        raise SpeechseqError("--wyoming-punctuation cannot be used with --plain")
    speaking = speakers.parse_options(speaker_count, speaker_clips, speaker_model)
    hosts = tuple(filter(None, map(host_name, allow_host or [])))
    access = Access(host, api_key and api_key.strip(), hosts, tuple(map(_origin, allow_origin or [])))
    flags = {
        "sensitivity": sensitivity,
        "commands": commands,
        "light": light or None,
        "pronunciations": options.pairs("--pronounce", pronounce, "="),
    }
    given = {key: value for key, value in flags.items() if value is not None}
    phrases = settings_of(config, given, wake or [], detector or [])
    if explain:
        options.explain_commands(phrases.commands)
    with ExitStack() as sockets:
        http, for_wyoming = sockets.enter_context(bound(host, port, "--port")), None
        if wyoming:
            listener = sockets.enter_context(bound(wyoming_host, wyoming_port, "--wyoming-port"))
            for_wyoming = Wyoming(listener, not wyoming_punctuation, zeroconf, wyoming_partials)
        models = Models.load(
            lambda: recognition.load(speaking).freeze(),
            lambda: options.load_plain(
                DEFAULT_MODEL, recognition.device, recognition.backend, recognition.threads, DEFAULT_BEAM
            ),
            phrases,
        ).load_speakers()
        models.warm_up()
        limits = Limits(
            max_upload,
            max_audio,
            max_idle,
            max_streams,
            max_files,
            min_rate,
            max_stop,
            max_connections,
            max_quiet,
        )
        server = Server(models, limits, access, http, for_wyoming)
        if open_page:  # on a thread, since a browser in a terminal returns only when it is closed
            server.on_listening = lambda url: Thread(target=_open_browser, args=[url], daemon=True).start()
        with limiting_repeats(), printing_in_background(is_stopped=lambda: True, stop=lambda: None):
            server.serve_until_stopped()


def _open_browser(url: str) -> None:
    import webbrowser

    if not webbrowser.open(url):
        _log.warning("No browser could be started; open %s in one", url)


def _origin(url: str) -> str:
    """As a browser sends it."""
    try:
        parts = urlsplit(url.strip().lower())
        if parts.scheme and parts.netloc:
            default_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
            return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"
    except ValueError:
        pass
    raise SpeechseqError(f"--allow-origin takes a site, as https://example.org, not {url!r}")
