"""The page's files, and the upload that it alone uses."""

from collections.abc import AsyncGenerator
from importlib import resources
from pathlib import PurePath
from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Scope, Send

from speechseq.formats.writers import WRITERS
from speechseq.servers.uploads import Upload, UploadEndpoint

# Not by `mimetypes`, which on Windows may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def file_routes() -> list[Route]:
    """Each is read now, so that no request's path ever reaches the disk."""
    return [
        Route(
            "/" if file.name == "index.html" else f"/page/{file.name}",
            Response(file.read_bytes(), headers=_HEADERS, media_type=media_type),
            methods=["GET"],
        )
        for file in (resources.files("speechseq.servers") / "page").iterdir()
        if (media_type := _TYPES.get(PurePath(file.name).suffix))
    ]


class PageEndpoint(UploadEndpoint):
    """OpenAI's stream has neither progress nor words."""

    async def answer(self, form: FormData, upload: Upload, scope: Scope, send: Send) -> None:
        await self.send_lines(send, "application/x-ndjson", "{}\n".format, self._lines(upload))

    async def _lines(self, upload: Upload) -> AsyncGenerator[dict[str, Any], None]:
        async for advance in upload.advances(self.models.recognizer):
            segment = advance.segment and advance.segment.to_dict()
            yield {"seconds": advance.seconds, "duration": upload.duration, "segment": segment}
        yield {"files": {name: WRITERS[name](upload.transcript) for name in ("srt", "vtt", "txt")}}
