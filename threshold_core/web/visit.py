"""Who is asking. Every route depends on `visit`, so none can forget the login, the role or the CSRF token."""

import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from itsdangerous import BadData, URLSafeTimedSerializer

from threshold_core.decision import gate
from threshold_core.night.status import standing
from threshold_core.settings import Settings
from threshold_core.store import caseloads, decisions, reviews
from threshold_core.store.database import Database, Pool
from threshold_core.web.rendering import render

FORM_LIFETIME = 24 * 3600  # seconds


@dataclass(frozen=True)
class Site:
    logged_in: Callable[[Request], Awaitable[str | None]]
    pool: Pool
    signer: URLSafeTimedSerializer
    airflow_root: str
    settings: Settings

    @property
    def root(self) -> str:
        return f"{self.airflow_root}/threshold"


def html(site: Site, template: str, /, status_code: int = 200, **values: Any) -> HTMLResponse:
    nonce = secrets.token_urlsafe(12)
    own = f"'nonce-{nonce}'"
    policy = (
        f"default-src 'none'; style-src {own}; script-src {own}; img-src data:; form-action "
        "'self'; frame-ancestors 'self'"
    )
    page = render(template, root=site.root, airflow_root=site.airflow_root, nonce=nonce, **values)
    return HTMLResponse(page, status_code, {"Content-Security-Policy": policy, "Cache-Control": "no-store"})


class Token(NamedTuple):
    """Signed, and sent back with every form: who opened the page, and how far the history had got by then."""

    name: str
    last_entry: int
    decision_id: int
    revoked: bool

    @property
    def decision(self) -> gate.Seen:
        return gate.Seen(self.decision_id, self.revoked)


@dataclass(frozen=True)
class Visit:
    site: Site
    db: Database
    name: str
    is_approver: bool
    own: list[str]  # routes
    unclaimed: list[str]  # for an approver, the routes that reach nobody
    now: Token  # taken before the page reads anything
    seen: Token  # of the page that sent the form

    @property
    def routes(self) -> list[str]:
        return self.own + self.unclaimed

    def require_approver(self) -> None:
        if not self.is_approver:
            raise HTTPException(403, "Only an approver can do this.")

    def page(self, template: str, /, status_code: int = 200, **values: Any) -> HTMLResponse:
        token = self.site.signer.dumps(self.now)
        return html(self.site, template, status_code, visit=self, token=token, **standing(self.db), **values)

    def go(self, path: str, **query: object) -> RedirectResponse:
        return RedirectResponse(f"{self.site.root}{path}" + (f"?{urlencode(query)}" if query else ""), 303)


async def _username(request: Request) -> str:
    site: Site = request.app.state.site
    if not (name := await site.logged_in(request)):
        if request.method != "GET":
            raise HTTPException(401, "You are no longer logged in, so nothing was saved. Log in and try again.")
        login = f"{site.airflow_root}/auth/login/?{urlencode({'next': site.root + '/'})}"
        raise HTTPException(303, "Log in first.", {"Location": login})
    return name


async def _sent_token(request: Request, name: Annotated[str, Depends(_username)]) -> Token | None:
    if request.method == "GET":
        return None
    site: Site = request.app.state.site
    with suppress(BadData):
        token = Token(*site.signer.loads(str((await request.form()).get("token")), max_age=FORM_LIFETIME))
        if token.name == name.lower():
            return token
    raise HTTPException(403, "This form is too old or is not yours, so nothing was saved. Reload the page.")


def visit(
    request: Request, name: Annotated[str, Depends(_username)], sent: Annotated[Token | None, Depends(_sent_token)]
) -> Iterator[Visit]:
    site: Site = request.app.state.site
    with site.pool.connect() as db:
        if not (who := caseloads.member(db, name)):
            raise HTTPException(
                403,
                f"{name} is neither a reviewer nor an approver, and so sees no learner. An operator can change that "
                "with `threshold user add NAME --role reviewer --course COURSE`.",
            )
        decision = gate.Seen.of(decisions.latest(db))
        now = Token(name.lower(), reviews.last_entry(db), decision.decision_id, decision.revoked)
        yield Visit(site, db, who["username"], who["is_approver"], *caseloads.routes_of(db, who), now, sent or now)


Visitor = Annotated[Visit, Depends(visit, scope="function")]
