"""The pages and the JSON API as one application, which the Airflow plugin mounts."""

from collections.abc import Callable

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from itsdangerous import URLSafeTimedSerializer
from starlette.exceptions import HTTPException

from threshold_core.api.session import Sessions
from threshold_core.domain.errors import ThresholdError
from threshold_core.web import contacts, deciding, json_api, learner, login, queue, referring, team
from threshold_core.web.login import Airflow
from threshold_core.web.viewer import Site, html, reviewer, viewer
from threshold_core.web.wording import for_a_page, status_code_of

REVIEWERS_ROUTERS = (queue.router, contacts.router, learner.router, team.router, deciding.router)
ROUTERS = (*REVIEWERS_ROUTERS, referring.router)


async def _problem(request: Request, error: Exception) -> HTMLResponse:
    """It gives back any note that was sent, and the way to the page that sent it."""
    if isinstance(error, HTTPException):
        status_code, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status_code, message, headers = 422, f"{error.errors()[0]['loc'][-1]} is missing or not valid.", None
    else:
        status_code, message, headers = status_code_of(error), for_a_page(error), None
    response = html(
        request.app.state.site,
        "problem.html",
        status_code,
        message=message,
        note=getattr(request.state, "note", ""),
        back=getattr(request.state, "sent_from", None),
    )
    response.headers.update(headers or {})
    return response


def create_app(airflow: Airflow, database_url: Callable[[], str | None], *, secret: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    signer = URLSafeTimedSerializer(secret, salt="threshold forms, and what they saw")
    app.state.site = site = Site(airflow, Sessions(database_url), signer)
    for kind in (HTTPException, RequestValidationError, ThresholdError):
        app.add_exception_handler(kind, _problem)
    for router in ROUTERS:
        guard = reviewer if router in REVIEWERS_ROUTERS else viewer
        app.include_router(router, dependencies=[Depends(guard, scope="function")])
    app.include_router(login.router)
    app.mount(json_api.PATH, json_api.create_api(site))
    return app
