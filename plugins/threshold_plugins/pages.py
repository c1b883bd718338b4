"""Mounts the pages in Airflow, behind its login."""

import gc
from functools import cache
from typing import Any, ClassVar
from urllib.parse import urlsplit

import jwt
from airflow.plugins_manager import AirflowPlugin
from airflow.sdk import conf
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.logins import AirflowUser
from threshold_core.domain.staff import Login
from threshold_plugins.connection import database_url
from threshold_plugins.landing import Landing

ROOT = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
AUTH_MANAGER = "threshold.auth_manager"  # in a request's scope
HAS_FAB = "FabAuthManager" in conf.get("core", "auth_manager", fallback="")


async def _user(request: Request) -> object:
    """A bearer token stands before the cookie, which Airflow's own middleware has read."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        return getattr(request.state, "user", None)
    try:
        return await request.scope[AUTH_MANAGER].get_user_from_token(token)
    except jwt.InvalidTokenError:
        return None


async def logged_in(request: Request) -> Login | None:
    from airflow.providers.fab.auth_manager.models import User

    if not HAS_FAB:
        raise ThresholdError(
            "These pages need Airflow's FAB auth manager, because other managers may not say who a user really is. "
            "Set [core] auth_manager to airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager. "
            "The DAG works without it."
        )
    user = await _user(request)
    if not isinstance(user, User):  # with [fab] auth_role_public, a stranger is an anonymous user
        return None
    return AirflowUser(user.username, user.email, [role.name for role in user.roles]).login()


@cache
def _app() -> ASGIApp:
    from threshold_core.web.app import create_app
    from threshold_core.web.login import Airflow

    gc.freeze()  # or every few seconds of heavy use, looking for cycles among Airflow's objects would stall all pages
    return create_app(Airflow(logged_in, ROOT), database_url, secret=str(conf.get("api", "secret_key")))


class _WhenAsked:
    """Every Airflow process loads plugins, and only the API server should pay for importing the pages."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _app()({**scope, AUTH_MANAGER: scope["app"].state.auth_manager}, receive, send)


class ThresholdPlugin(AirflowPlugin):
    name = "threshold"
    fastapi_apps: ClassVar[list[Any]] = [{"app": _WhenAsked(), "url_prefix": "/threshold", "name": "Threshold"}]  # type: ignore[misc]
    fastapi_root_middlewares: ClassVar[list[Any]] = [  # type: ignore[misc]
        {"middleware": Landing, "kwargs": {"root": ROOT}, "name": "Threshold's landing"}
    ]
    external_views: ClassVar[list[Any]] = [  # type: ignore[misc]
        {"name": "Threshold", "href": f"{ROOT}/threshold/", "destination": "nav", "url_route": "threshold"}
    ]
