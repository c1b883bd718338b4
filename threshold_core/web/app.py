"""The pages as one application, which the Airflow plugin mounts."""

from collections.abc import Callable

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from itsdangerous import URLSafeTimedSerializer
from starlette.exceptions import HTTPException

from threshold_core.api.session import Sessions
from threshold_core.domain.errors import BadInput, Forbidden, NotFound, Refused, ThresholdError, Unusable
from threshold_core.web import deciding, desk, learner, login
from threshold_core.web.login import Airflow
from threshold_core.web.viewer import Site, html, viewer
from threshold_core.web.wording import for_a_page

ROUTERS = (desk.router, learner.router, deciding.router)
STATUS_CODES = {Forbidden: 403, NotFound: 404, Unusable: 422, BadInput: 409, Refused: 409, ThresholdError: 503}


def create_app(
    airflow: Airflow,
    database_url: Callable[[], str | None],
    *,
    secret: str,
) -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(viewer, scope="function")])
    signer = URLSafeTimedSerializer(secret, salt="threshold forms and what they saw")
    app.state.site = site = Site(airflow, Sessions(database_url), signer)

    async def problem(_request: Request, error: Exception) -> HTMLResponse:
        if isinstance(error, HTTPException):
            response = html(site, "problem.html", error.status_code, message=error.detail)
            response.headers.update(error.headers or {})
            return response
        if isinstance(error, RequestValidationError):
            return html(site, "problem.html", 422, message=f"{error.errors()[0]['loc'][-1]} is missing or not valid.")
        status_code = next(code for kind, code in STATUS_CODES.items() if isinstance(error, kind))
        return html(site, "problem.html", status_code, message=for_a_page(error))

    for kind in (HTTPException, RequestValidationError, ThresholdError):
        app.add_exception_handler(kind, problem)
    for router in ROUTERS:
        app.include_router(router)
    app.include_router(login.router)
    return app
