"""What must be in place before Airflow starts with the college's directory."""

import importlib.util

from threshold_core.domain.directory import NO_LDAP_LIBRARY
from threshold_core.domain.errors import BadInput
from threshold_core.domain.settings import Settings, home


def check(settings: Settings) -> None:
    """A fault here would otherwise show only as everybody's login failing."""
    if settings.oidc:
        settings.oidc.secret(home())
    if not settings.ldap:
        return
    if settings.ldap.bind_dn:
        settings.ldap.secret(home())
    if settings.ldap.ca_file and not (path := home() / settings.ldap.ca_file.expanduser()).is_file():
        raise BadInput(f"ldap.ca_file: there is no file {path}.")
    if not importlib.util.find_spec("ldap"):
        raise BadInput(NO_LDAP_LIBRARY)
