"""A real MariaDB server on a private socket. conda-forge has none, so it is Debian's mariadb-server-core."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pymysql
import pytest


def _connected(socket, server):
    while server.poll() is None:
        try:
            return pymysql.connect(unix_socket=str(socket), user="root")
        except pymysql.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(socket.with_name("log").read_text())


@contextmanager
def mariadb():
    """The URL of an empty database, with the collation that Moodle asks for."""
    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        pytest.skip("there is no mariadbd: install mariadb-server-core")
    with tempfile.TemporaryDirectory(prefix="mariadb") as folder:  # a socket's path must be short
        socket = Path(folder) / "socket"
        options = f"--no-defaults --user={getpass.getuser()} --skip-networking --skip-grant-tables"
        places = [f"--datadir={folder}", f"--tmpdir={folder}", f"--socket={socket}", f"--log-error={folder}/log"]
        nothing_outlives_it = "--innodb-flush-method=nosync --innodb-file-per-table=0 --debug-no-sync"
        server = subprocess.Popen([program, *options.split(), *places, *nothing_outlives_it.split()])
        try:
            with _connected(socket, server) as connection:
                connection.query("create database site character set utf8mb4 collate utf8mb4_unicode_ci")
            yield f"mysql://root@localhost/site?unix_socket={socket}"
        finally:
            server.kill()
            server.wait()
