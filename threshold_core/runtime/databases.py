"""Which database is Threshold's."""

import os
from contextlib import AbstractContextManager

from threshold_core.domain.settings import home
from threshold_core.runtime import server
from threshold_core.store.database import Address, Database, opened


def configured_url() -> str | None:
    return os.environ.get("THRESHOLD_DATABASE_URL") or None


def exists() -> bool:
    """Whether there is a database to open, without one being made."""
    return bool(configured_url()) or (home() / "postgres").exists()


def address(url: str | None = None) -> Address:
    """`url`, else THRESHOLD_DATABASE_URL, else the home's private server."""
    url = url or configured_url()
    return Address(url) if url else server.address(home())


def connect(url: str | None = None) -> AbstractContextManager[Database]:
    return opened(address(url))
