"""Who is asking. Every route depends on `viewer`, so none can forget the login, the role or the CSRF token."""

import secrets
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import urlencode, urlsplit, urlunsplit

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse
from itsdangerous import BadData, URLSafeTimedSerializer

from threshold_core.api import caseloads, staff
from threshold_core.api.session import Session, Sessions
from threshold_core.api.status import standing
from threshold_core.domain.caseload import Caseload, HistoryMark, QueueFigures
from threshold_core.domain.decision import SeenDecisions
from threshold_core.domain.staff import Login
from threshold_core.domain.status import Standing
from threshold_core.web.login import Airflow
from threshold_core.web.memo import Memo
from threshold_core.web.rendering import render

FORM_LIFETIME = 24 * 3600  # seconds
EXACT_UP_TO = 2_000  # cases. A longer queue is not counted afresh for every page
TUTORS_PAGE = "/refer"


def _seconds_to_keep(figures: QueueFigures) -> float:
    """A second for each 1,000 cases, so that counting takes the same small share of the time at any size."""
    return figures.cases / 1_000 if figures.cases > EXACT_UP_TO else 0


@dataclass(frozen=True)
class Site:
    airflow: Airflow
    sessions: Sessions
    signer: URLSafeTimedSerializer
    counts: Memo[QueueFigures] = field(default_factory=lambda: Memo(_seconds_to_keep))
    banners: Memo[Standing] = field(default_factory=lambda: Memo(lambda _: 0.1))

    @property
    def root(self) -> str:
        return f"{self.airflow.root}/threshold"


def html(site: Site, template: str, /, status_code: int = 200, **values: object) -> HTMLResponse:
    nonce = secrets.token_urlsafe(12)
    own = f"'nonce-{nonce}'"
    policy = (
        f"default-src 'none'; style-src {own}; script-src {own}; img-src data:; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'self'"
    )
    page = render(template, root=site.root, airflow=site.airflow, nonce=nonce, **values)
    return HTMLResponse(page, status_code, {"Content-Security-Policy": policy, "Cache-Control": "no-store"})


@dataclass(frozen=True)
class Viewer:
    site: Site
    path: str  # of the page
    session: Session
    caseload: Caseload
    now: HistoryMark  # taken before the page reads anything
    seen: HistoryMark  # of the page that sent the form

    @property
    def name(self) -> str:
        return self.caseload.username

    @property
    def seen_decisions(self) -> SeenDecisions:
        return SeenDecisions(self.seen.decision_id, self.seen.revoked)

    def page(self, template: str, /, status_code: int = 200, **values: object) -> HTMLResponse:
        """Its forms send back a signed token: who opened it, and how far the history had got by then."""
        token = self.site.signer.dumps([self.name.lower(), *self.now])
        if self.caseload.member.is_reviewer:
            values["banner"] = self.site.banners.of(self.now.but_for_entries, lambda: standing(self.session))
        return html(self.site, template, status_code, viewer=self, token=token, **values)

    def go(self, path: str, **query: object) -> RedirectResponse:
        return RedirectResponse(f"{self.site.root}{path}" + (f"?{urlencode(query)}" if query else ""), 303)


async def _login(request: Request) -> Login:
    site: Site = request.app.state.site
    query = f"?{request.url.query}" if request.url.query else ""
    if request.method != "GET":  # for the page that says why the form was refused
        sender = urlsplit(request.headers.get("Referer", ""))
        is_ours = sender.path.startswith(f"{site.root}/")
        request.state.sent_from = urlunsplit(("", "", sender.path, sender.query, "")) if is_ours else None
        request.state.note = str((await request.form()).get("note", ""))
    if login := await site.airflow.logged_in(request):
        return login
    if request.method != "GET":
        raise HTTPException(401, "You are no longer logged in, so nothing was saved. Log in and try again.")
    raise HTTPException(303, "Log in first.", {"Location": site.airflow.login_url(request.url.path + query)})


async def _sent_token(request: Request, login: Annotated[Login, Depends(_login)]) -> HistoryMark | None:
    if request.method == "GET":
        return None
    site: Site = request.app.state.site
    with suppress(BadData):
        owner, *mark = site.signer.loads(str((await request.form()).get("token")), max_age=FORM_LIFETIME)
        if owner == login.name.lower():
            return HistoryMark(*mark)
    raise HTTPException(403, "This form is too old or is not yours, so nothing was saved. Reload the page.")


async def viewer(
    request: Request,
    login: Annotated[Login, Depends(_login)],
    sent: Annotated[HistoryMark | None, Depends(_sent_token)],
) -> AsyncIterator[Viewer]:
    site: Site = request.app.state.site

    def admitted() -> Viewer:
        session = connections.enter_context(site.sessions.connect())
        caseload, now = caseloads.caseload_of(session, staff.admit(session, login)), caseloads.history_mark(session)
        return Viewer(site, request.url.path, session, caseload, now, sent or now)

    with ExitStack() as connections:  # handing a connection back waits for nothing, so it needs no thread
        yield await run_in_threadpool(admitted)


CurrentViewer = Annotated[Viewer, Depends(viewer, scope="function")]


async def reviewer(request: Request, viewer: CurrentViewer) -> None:
    """A tutor who opens the queue's address is taken to their own page."""
    is_the_front_door = request.method == "GET" and request.url.path == f"{viewer.site.root}/"
    if is_the_front_door and not viewer.caseload.member.is_reviewer:
        raise HTTPException(303, "Tutors have a page of their own.", {"Location": viewer.site.root + TUTORS_PAGE})
    caseloads.require_reviewer(viewer.caseload)
