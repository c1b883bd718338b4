"""OpenLDAP's server on loopback, with simulated people."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from airflow_support import free_port, until
from login_support import PASSWORD, listens
from proxy_support import make_certificate

ldap = pytest.importorskip("ldap", reason="python-ldap is not installed")

SUFFIX = "dc=example,dc=edu"
BIND_DN, BIND_PASSWORD = f"cn=threshold,{SUFFIX}", "the searcher's own secret"
# `bind_anon_dn` takes a name with an empty password for an anonymous login, as Active Directory does.
CONFIGURATION = """
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
moduleload memberof
allow bind_anon_dn
TLSCertificateFile {folder}/ldap.crt
TLSCertificateKeyFile {folder}/ldap.key
database mdb
directory {folder}
suffix "{suffix}"
rootdn "{bind_dn}"
rootpw "{password}"
overlay memberof
"""


def _encoded(attributes):
    return [(name, [value.encode()]) for name, value in attributes.items() if value]


class Directory:
    def __init__(self, plain_port, tls_port, certificate):
        self.url, self.start_tls_url = f"ldaps://127.0.0.1:{tls_port}", f"ldap://127.0.0.1:{plain_port}"
        self.certificate = certificate
        self.admin = ldap.initialize(self.start_tls_url)
        self.admin.simple_bind_s(BIND_DN, BIND_PASSWORD)
        self.admin.add_s(SUFFIX, _encoded({"objectClass": "domain", "dc": "example"}))
        for unit in ("people", "groups"):
            self.admin.add_s(f"ou={unit},{SUFFIX}", _encoded({"objectClass": "organizationalUnit", "ou": unit}))
        for group in ("teachers", "advisers", "mentors", "deans", "it", "students"):
            entry = {"objectClass": "groupOfNames", "cn": group, "member": BIND_DN}
            self.admin.add_s(f"cn={group},ou=groups,{SUFFIX}", _encoded(entry))

    def add(self, name, *groups, mail=None, password=PASSWORD):
        entry = {"objectClass": "inetOrgPerson", "uid": name, "cn": name, "sn": name, "mail": mail}
        self.admin.add_s(f"uid={name},ou=people,{SUFFIX}", _encoded(entry | {"userPassword": password}))
        for group in groups:
            self.join(name, group)

    def _change_group(self, change, name, group):
        member = f"uid={name},ou=people,{SUFFIX}".encode()
        self.admin.modify_s(f"cn={group},ou=groups,{SUFFIX}", [(change, "member", [member])])

    def join(self, name, group):
        self._change_group(ldap.MOD_ADD, name, group)

    def leave(self, name, group):
        self._change_group(ldap.MOD_DELETE, name, group)

    def set_mail(self, name, mail):
        self.admin.modify_s(f"uid={name},ou=people,{SUFFIX}", [(ldap.MOD_REPLACE, "mail", [mail.encode()])])


@contextmanager
def slapd(folder):
    program = shutil.which("slapd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("Debian's slapd is not installed")
    certificate, plain, tls = make_certificate(folder, "ldap"), free_port(), free_port()
    configuration = CONFIGURATION.format(folder=folder, suffix=SUFFIX, bind_dn=BIND_DN, password=BIND_PASSWORD)
    (folder / "slapd.conf").write_text(configuration)
    addresses = f"ldap://127.0.0.1:{plain} ldaps://127.0.0.1:{tls}"
    server = subprocess.Popen([program, "-d", "0", "-f", folder / "slapd.conf", "-h", addresses])
    try:
        until(lambda: listens(tls), 20)
        yield Directory(plain, tls, certificate)
    finally:
        server.terminate()
        server.wait()
