"""Which path is what."""

import time

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from speechseq.servers.guard import Access, Guard
from speechseq.servers.limits import Refusal
from speechseq.servers.models import Models
from speechseq.servers.protocols.events_api import EventsEndpoint
from speechseq.servers.protocols.openai_api import AudioEndpoint, model_entry
from speechseq.servers.protocols.page_api import page_routes
from speechseq.servers.protocols.page_files import file_routes
from speechseq.servers.protocols.realtime_api import RealtimeEndpoint
from speechseq.servers.protocols.vosk_api import VoskEndpoint
from speechseq.servers.scheduler import Scheduler


def build_app(models: Models, scheduler: Scheduler, access: Access) -> ASGIApp:
    model = model_entry(models, created=int(time.time()))

    async def health(request: Request) -> Response:
        if scheduler.is_stopping:
            return JSONResponse({"status": "stopping"}, 503)
        return JSONResponse({"status": "ok"})

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(scheduler.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    keyless = [*file_routes(), Route("/healthz", health)]
    router = Router(
        [
            *keyless,
            Route("/metrics", metrics),
            Route("/v1/models", JSONResponse({"object": "list", "data": [model]}), methods=["GET"]),
            Route("/v1/models/{name:path}", JSONResponse(model), methods=["GET"]),
            Route(
                "/v1/audio/transcriptions", AudioEndpoint(models, scheduler, "transcribe"), methods=["POST"]
            ),
            Route("/v1/audio/translations", AudioEndpoint(models, scheduler, "translate"), methods=["POST"]),
            *page_routes(models, scheduler),
            WebSocketRoute("/v1/listen", EventsEndpoint(models, scheduler)),
            WebSocketRoute("/v1/realtime", RealtimeEndpoint(models, scheduler)),
            WebSocketRoute("/{any:path}", VoskEndpoint(models, scheduler)),
        ],
        redirect_slashes=False,
    )

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await router({**scope, "app": router}, receive, send)  # with an app, Starlette raises its errors
        except HTTPException as error:
            hint = "; OpenAI clients need a base URL that ends in /v1" if error.status_code == 404 else ""
            raise Refusal(f"{scope['path']!r:.100}: {error.detail}{hint}", error.status_code) from error

    guarded = Guard(routed, access, scheduler, frozenset(route.path for route in keyless))
    if not access.origins:
        return guarded
    return CORSMiddleware(guarded, access.origins, ["GET", "POST"], ["*"], expose_headers=["Retry-After"])
