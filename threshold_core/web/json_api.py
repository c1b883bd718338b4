"""Cases, contacts and entries as JSON, for a college's case system, under the same logins and rights as the pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from threshold_core.api import batches, caseloads, staff
from threshold_core.api.session import Session
from threshold_core.api.status import limits_of_use
from threshold_core.domain import case
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.staff import Login
from threshold_core.web import json_shapes as shapes
from threshold_core.web.viewer import Site
from threshold_core.web.wording import status_code_of

PATH = "/api/v1"
_PROBLEMS = {
    401: "There is no token, or it has expired.",
    403: "The login's roles do not allow it.",
    404: "No such learner is within the login's reach.",
    409: "The learner's case does not allow it.",
    422: "The request is not valid.",
}
_TOKEN = HTTPBearer(auto_error=False, description="From Airflow: POST `/auth/token` with `username` and `password`.")
router = APIRouter(
    dependencies=[Depends(_TOKEN)],
    responses={code: {"model": shapes.Problem, "description": words} for code, words in _PROBLEMS.items()},
)

After = Annotated[int, Query(ge=0, lt=2**63, description="The last answer's `next_after`.")]
Limit = Annotated[int, Query(ge=1, le=shapes.MOST_AT_ONCE)]


async def _login(request: Request, response: Response) -> Login:
    site: Site = request.app.state.site
    if not (login := await site.airflow.logged_in(request)):
        raise HTTPException(401, "Send a token from Airflow's /auth/token.", {"WWW-Authenticate": "Bearer"})
    response.headers["Cache-Control"] = "no-store"
    return login


LoggedIn = Annotated[Login, Depends(_login)]


@contextmanager
def _caller(request: Request, login: Login) -> Iterator[tuple[Session, Caseload]]:
    site: Site = request.app.state.site
    with site.sessions.connect() as session:
        yield session, caseloads.caseload_of(session, staff.admit(session, login))


@router.get("/cases", operation_id="list_cases")
def cases(request: Request, login: LoggedIn, after: After = 0, limit: Limit = 100) -> shapes.Cases:
    """The learners who wait for this reviewer. Snoozed cases are left out until their date."""
    with _caller(request, login) as (session, caseload):
        last_entry = caseloads.history_mark(session).last_entry
        stories = caseloads.cases_after(session, caseload, after, limit + 1)
        return shapes.Cases(
            cases=[shapes.Case.of(story) for story in stories[:limit] if story.case],
            next_after=stories[limit - 1].learner.learner_key if len(stories) > limit else None,
            last_entry=last_entry,
            must_not_be_used_for=limits_of_use(session),
        )


@router.get("/contacts", operation_id="list_contacts")
def contacts(request: Request, login: LoggedIn, after: After = 0, limit: Limit = 100) -> shapes.Contacts:
    """This reviewer's contact list."""
    with _caller(request, login) as (session, caseload):
        last_entry = caseloads.history_mark(session).last_entry
        found = caseloads.contacts_after(session, caseload, after, limit + 1)
        return shapes.Contacts(
            contacts=[shapes.Contact.model_validate(contact) for contact in found[:limit]],
            next_after=found[limit - 1].learner_key if len(found) > limit else None,
            last_entry=last_entry,
            must_not_be_used_for=limits_of_use(session),
        )


# Another site's page cannot send this header with a browser's cookie, so it also does the work of a CSRF token.
@router.post("/entries", operation_id="post_entries")
def entries(
    request: Request,
    login: LoggedIn,
    sent: shapes.NewEntries,
    key: Annotated[str, Header(alias="Idempotency-Key", min_length=1, max_length=255, description="Such as a UUID.")],
) -> shapes.Stored:
    """Stores all the entries or none. A request that comes again with the same key gets its first answer.

    A tutor can only `refer`, and `undo` that.
    """
    with _caller(request, login) as (session, caseload):
        rows = [
            case.Row(
                f"entries[{place}]",
                entry.learner_id.strip(),
                case.Request(by=caseload.username, **entry.model_dump(exclude={"learner_id"})),
            )
            for place, entry in enumerate(sent.entries)
        ]
        return shapes.Stored.model_validate(batches.enter_rows(session, caseload, rows, key))


async def _problem(_request: Request, error: Exception) -> JSONResponse:
    if not isinstance(error, RequestValidationError):
        return JSONResponse({"detail": str(error)}, status_code_of(error))
    found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
    return JSONResponse({"detail": "; ".join(found).encode(errors="replace").decode()}, 422)


def create_api(site: Site) -> FastAPI:
    api = FastAPI(title="Threshold", version="1", description=__doc__ or "", docs_url=None, redoc_url=None)
    api.state.site = site
    for kind in (RequestValidationError, ThresholdError):
        api.add_exception_handler(kind, _problem)
    api.include_router(router)
    return api
