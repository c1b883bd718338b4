"""The private PostgreSQL server in a home.

It has no TCP port. Its socket is inside the data folder, which only the folder's owner (and root) can enter, so it
needs no password.
"""

import logging
import os
import pwd
import shutil
import stat
import subprocess
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

import platformdirs
from filelock import FileLock

from threshold_core.domain.errors import ThresholdError
from threshold_core.runtime.programs import programs
from threshold_core.store import cluster
from threshold_core.store.database import Address

ACCOUNT = "threshold-db"
LONGEST_SOCKET_FOLDER = 85  # bytes; the whole path may have about 100
CONFIGURATION = """
listen_addresses = ''
unix_socket_directories = '.'
unix_socket_permissions = 0700
port = 5432
shared_buffers = 256MB
work_mem = 64MB
max_wal_size = 4GB
random_page_cost = 1.1
jit = off
# Statements and error details can hold learners' data.
log_min_error_statement = panic
log_error_verbosity = terse
"""
log = logging.getLogger(__name__)


def url(home: Path, database: str = "postgres") -> str:
    return f"postgresql://threshold@/{database}?host={quote(str(_socket_folder(home / 'postgres')))}"


def address(home: Path, database: str = "postgres") -> Address:
    return Address(url(home, database), start=lambda: start(home))


def _socket_folder(data: Path) -> Path:
    """The data folder, or a link to it where its path is too long or too odd for a connection string."""
    if len(bytes(data)) <= LONGEST_SOCKET_FOLDER and quote(str(data)) == str(data):
        return data
    links = Path(f"/tmp/threshold-{os.geteuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    facts = links.lstat()
    if facts.st_uid != os.geteuid() or facts.st_mode != stat.S_IFDIR | 0o700:
        raise ThresholdError(
            f"{links} is not a private folder of yours. Remove it, or choose a shorter THRESHOLD_HOME."
        )
    link = links / sha256(bytes(data)).hexdigest()[:16]
    with FileLock(links / "lock"):
        if not link.is_symlink():
            link.symlink_to(data)
    return link


def _has_account() -> bool:
    return any(account.pw_name == ACCOUNT for account in pwd.getpwall())


def _add_account() -> None:
    """One home at a time. Two `useradd`s at once both succeed, and the second gives the account another id."""
    with FileLock(platformdirs.site_runtime_path() / f"{ACCOUNT}.lock"):
        if not _has_account():
            log.info("Adding the system account %s, because PostgreSQL does not run as root.", ACCOUNT)
            useradd = shutil.which("useradd") or "/usr/sbin/useradd"
            options = ["--system", "--user-group", "--no-create-home", "--home-dir=/", "--shell=/usr/sbin/nologin"]
            subprocess.run([useradd, *options, ACCOUNT], capture_output=True, check=False)


def _account() -> pwd.struct_passwd:
    """PostgreSQL refuses to run as root, and a shared account such as `nobody` would let others in."""
    if not _has_account():
        _add_account()
    try:
        return pwd.getpwnam(ACCOUNT)
    except KeyError:
        raise ThresholdError(f"Add a system account named {ACCOUNT}, or run as an ordinary user.") from None


def _run(folder: Path, program: str, data: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a server program on a data folder. `{data}` in an argument stands for that folder."""
    handle = os.open(data, os.O_RDONLY)
    try:
        # pg_ctl hands its arguments to a shell, so they never spell the folder's path out.
        path, in_arguments, owner = str(data), ".", None
        if os.geteuid() == 0:
            # The account may be unable to enter the folders above, so it is handed this one already open.
            path = in_arguments = f"/proc/self/fd/{handle}"
            owner = os.fstat(handle)
        return subprocess.run(
            [folder / program, *(argument.replace("{data}", in_arguments) for argument in arguments)],
            env={"PGDATA": path, "PATH": os.defpath, "LC_ALL": "C"},
            cwd="/" if owner else data,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            check=False,
            user=owner.st_uid if owner else None,
            group=owner.st_gid if owner else None,
            extra_groups=[] if owner else None,
            pass_fds=[handle] if owner else [],
        )
    finally:
        os.close(handle)


def _control(data: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return _run(programs(int((data / "PG_VERSION").read_text())), "pg_ctl", data, *arguments)


def _create(data: Path) -> None:
    """Build the folder under another name, so that an interruption leaves nothing half made."""
    draft = data.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    if os.geteuid() == 0:
        account = _account()
        os.chown(draft, account.pw_uid, account.pw_gid)
    made = _run(programs(), "initdb", draft, "--username=threshold", "--auth=trust", "--encoding=UTF8", "--no-locale")
    if made.returncode:
        raise ThresholdError(f"PostgreSQL could not be set up in {data}: {made.stderr.strip()}")
    with (draft / "postgresql.conf").open("a") as file:
        file.write(CONFIGURATION)
    draft.rename(data)


def start(home: Path) -> None:
    data = home / "postgres"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "postgres.lock"):
            if not data.exists():
                _create(data)
            if _control(data, "status").returncode and _control(data, "start", "--log={data}/server.log").returncode:
                said = "\n".join((data / "server.log").read_text(errors="replace").splitlines()[-5:])
                raise ThresholdError(f"PostgreSQL did not start. {data / 'server.log'} ends:\n{said}")
    except OSError as error:
        raise ThresholdError(f"{home} cannot be used as THRESHOLD_HOME: {error}.") from None


def stop(home: Path) -> bool:
    """Stop the server, and say whether it was running."""
    data = home / "postgres"
    if not data.exists():
        return False
    with FileLock(home / "postgres.lock"):
        if _control(data, "status").returncode:
            return False
        if (stopped := _control(data, "stop", "--mode=fast")).returncode:
            raise ThresholdError(f"PostgreSQL did not stop: {stopped.stderr.strip()}")
    return True


def ensure_database(home: Path, name: str) -> None:
    """Start the server, with a further database in it."""
    start(home)
    with FileLock(home / "databases.lock"):
        cluster.ensure_database(address(home), name)
