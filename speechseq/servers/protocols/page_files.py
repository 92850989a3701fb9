"""The page's own files."""

from collections.abc import Iterator
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import PurePath

from starlette.responses import Response
from starlette.routing import Route

# Not by `mimetypes`, which on Windows may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def file_routes() -> list[Route]:
    """Each is read now, so that no request's path ever reaches the disk."""
    return list(_route_folder(resources.files("speechseq.servers") / "page", "/page"))


def _route_folder(folder: Traversable, path: str) -> Iterator[Route]:
    for file in folder.iterdir():
        if file.is_dir():
            yield from _route_folder(file, f"{path}/{file.name}")
        elif media_type := _TYPES.get(PurePath(file.name).suffix):
            response = Response(file.read_bytes(), headers=_HEADERS, media_type=media_type)
            yield Route(
                "/" if file.name == "index.html" else f"{path}/{file.name}", response, methods=["GET"]
            )
