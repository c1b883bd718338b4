"""The real PgBouncer, on loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from airflow_support import free_port, until
from psycopg2.extensions import parse_dsn

# Its pool of transactions forgets each session's state at once, which a busy one does only now and then.
CONFIGURATION = """
[databases]
transactions = host={host} dbname={dbname} user={user} pool_mode=transaction
sessions = host={host} dbname={dbname} user={user} pool_mode=session
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
server_round_robin = 1
server_reset_query = discard all
server_reset_query_always = 1
"""


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def pgbouncer(folder, url):
    """Gives the start of its URLs, to which the name of a pool is added."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    server, port = parse_dsn(url), free_port()
    account, data = os.stat(server["host"]), os.open(server["host"], os.O_RDONLY)  # noqa: PTH116
    (folder / "pgbouncer.ini").write_text(CONFIGURATION.format(**server | {"host": f"/proc/self/fd/{data}"}, port=port))
    # It refuses to run as root, and the server's account cannot enter these folders: it is handed them open.
    with (folder / "pgbouncer.ini").open() as file:
        process = subprocess.Popen(
            [program, "--quiet", f"/proc/self/fd/{file.fileno()}"], user=account.st_uid, pass_fds=[data, file.fileno()]
        )
    os.close(data)
    try:
        until(lambda: _listens(port), 20)
        yield f"postgresql://{server['user']}@127.0.0.1:{port}/"
    finally:
        process.terminate()
        process.wait()
