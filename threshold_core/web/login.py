"""Who is logged in, and the way to the login page and back."""

import base64
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import unquote, urlencode

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse

from threshold_core.domain.staff import Login

router = APIRouter()


@dataclass(frozen=True)
class Airflow:
    """What the pages know of the Airflow that mounts them."""

    logged_in: Callable[[Request], Awaitable[Login | None]]
    root: str = ""  # the path under which it is served

    def login_url(self, then: str) -> str:
        """`then` is the path and query of the page to come back to."""
        if ";" in unquote(then):  # Airflow would drop it, as it does a search for "Shah; Ravi"
            packed = base64.urlsafe_b64encode(then.encode()).decode()
            then = f"{self.root}/threshold/back?{urlencode({'to': packed})}"
        return f"{self.root}/auth/login/?{urlencode({'next': then})}"

    @property
    def logout_url(self) -> str:
        return f"{self.root}/api/v2/auth/logout"

    @property
    def password_url(self) -> str:
        """Where somebody whose roles are not `from_groups` changes their password."""
        return f"{self.root}/auth/resetmypassword/form"


@router.get("/back")
def back(request: Request, to: str = "") -> RedirectResponse:
    """To the page that `login_url` packed, if it is one of ours."""
    first_page = f"{request.app.state.site.root}/"
    try:
        page = base64.urlsafe_b64decode(to).decode()
    except ValueError:
        page = first_page
    is_ours = page.startswith(first_page) and "/.." not in unquote(page.partition("?")[0])
    return RedirectResponse(page if is_ours else first_page, 303)
