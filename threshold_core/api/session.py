"""An open database, with the home's settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from threshold_core.domain.settings import Settings, read_settings
from threshold_core.runtime import databases
from threshold_core.store.database import Database, Pool
from threshold_core.store.database import connection_string as connection_string


class Session:
    """Every call takes one. `db` is for `api/` alone."""

    def __init__(self, db: Database, settings: Callable[[], Settings] = read_settings) -> None:
        self.db, self._settings = db, settings
        db.show_times_in(lambda: self.settings.time_zone)

    @cached_property
    def settings(self) -> Settings:
        return self._settings()


@contextmanager
def connect(url: str | None = None) -> Iterator[Session]:
    """To `url`, else THRESHOLD_DATABASE_URL, else the home's private server, which is made and started if need be."""
    with databases.connect(url) as db:
        yield Session(db)


def database_exists() -> bool:
    """Whether `connect` would find one without making it."""
    return databases.exists()


class Sessions:
    """For a server, which needs a session for each request."""

    def __init__(self, url: Callable[[], str | None]) -> None:
        self._pool, self._settings = Pool(lambda: databases.address(url())), read_settings()

    @contextmanager
    def connect(self) -> Iterator[Session]:
        with self._pool.opened() as db:
            yield Session(db, lambda: self._settings)
