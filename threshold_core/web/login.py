"""Who is logged in, and the way to the login page and back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import Request

from threshold_core.domain.staff import Login


@dataclass(frozen=True)
class Airflow:
    """What the pages know of the Airflow that mounts them."""

    logged_in: Callable[[Request], Awaitable[Login | None]]
    root: str = ""  # the path under which it is served

    def login_url(self, then: str) -> str:
        """`then` is the path and query of the page to come back to."""
        return f"{self.root}/auth/login/?{urlencode({'next': then})}"

    @property
    def logout_url(self) -> str:
        return f"{self.root}/api/v2/auth/logout"
