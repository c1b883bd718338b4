"""Sends staff from Airflow's home, where they may read nothing, to the pages.

Airflow goes to its home whenever it has no better address: after Log out, from the bare site, or past a bad `next`.
"""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from threshold_core.domain.logins import STAFF, is_from_groups


def _has_only_the_pages(request: Request) -> bool:
    user = getattr(request.state, "user", None)  # Airflow's own middleware has read the cookie
    roles = [getattr(role, "name", "") for role in getattr(user, "roles", None) or []]
    if user is None or not (STAFF in roles or is_from_groups(roles)):
        return False
    return not request.app.state.auth_manager.is_authorized_dag(method="GET", user=user)


class Landing:
    def __init__(self, app: ASGIApp, root: str) -> None:
        self.app, self.root = app, root

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_home = scope.get("method") == "GET" and scope["path"].rstrip("/") in ("", self.root)
        if is_home and await run_in_threadpool(_has_only_the_pages, Request(scope)):
            onward = RedirectResponse(f"{self.root}/threshold/", 303, {"Cache-Control": "no-store"})
            await onward(scope, receive, send)
        else:
            await self.app(scope, receive, send)
