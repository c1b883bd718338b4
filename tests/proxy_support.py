"""The real nginx, with the documented configuration."""

import os
import subprocess
from contextlib import contextmanager

from airflow_support import until
from compose_support import ROOT

from threshold_core.runtime.programs import fetch


def make_certificate(folder, name="threshold"):
    """A self-signed one for the loopback address. Returns its file, beside which is the key."""
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    files = f"-keyout {name}.key -out {name}.crt"
    subprocess.run([*command.split(), *files.split()], cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.crt"


@contextmanager
def proxy(folder, *, outer, inner):
    make_certificate(folder)
    site = (ROOT / "docs" / "nginx.conf").read_text().replace("443", f"127.0.0.1:{outer}")
    site = site.replace(":8080;", f":{inner};").replace("/etc/ssl", str(folder))
    site = site.replace("/var/log/nginx", str(folder))
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {scratch} {site} }}"
    (folder / "nginx.conf").write_text("user root; " * (os.geteuid() == 0) + whole)
    nginx = subprocess.Popen([fetch("nginx", 1) / "nginx", "-e", "stderr", "-c", folder / "nginx.conf"])
    try:
        until((folder / "pid").exists, 20)
        yield
    finally:
        nginx.terminate()
        nginx.wait()
