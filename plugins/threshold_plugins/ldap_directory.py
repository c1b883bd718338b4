"""Checks a name and a password with the college's LDAP server, always over verified TLS."""

import logging
import ssl

import ldap
import ldap.dn
import ldap.filter
from ldap.cidict import cidict
from ldap.ldapobject import LDAPObject

from threshold_core.domain.directory import LdapSettings, Person
from threshold_core.domain.errors import Unavailable
from threshold_core.domain.settings import home

TIMEOUT = 10  # seconds
log = logging.getLogger(__name__)


def _trusted_certificates(settings: LdapSettings) -> str | None:
    if settings.ca_file:
        return str(home() / settings.ca_file.expanduser())
    return ssl.get_default_verify_paths().cafile


def _secure(connection: LDAPObject, settings: LdapSettings) -> None:
    connection.set_option(ldap.OPT_REFERRALS, 0)
    connection.set_option(ldap.OPT_NETWORK_TIMEOUT, TIMEOUT)
    connection.set_option(ldap.OPT_TIMEOUT, TIMEOUT)
    connection.timeout = TIMEOUT
    connection.set_option(ldap.OPT_X_TLS_REQUIRE_CERT, ldap.OPT_X_TLS_DEMAND)
    if certificates := _trusted_certificates(settings):
        connection.set_option(ldap.OPT_X_TLS_CACERTFILE, certificates)
    connection.set_option(ldap.OPT_X_TLS_NEWCTX, 0)  # applies the options above
    if settings.url.startswith("ldap://"):
        connection.start_tls_s()


def _comparable(dn: str) -> str:
    """Letter case, and spaces between its parts, make no difference to a DN."""
    tidy: str = ldap.dn.dn2str(ldap.dn.str2dn(dn)) if ldap.dn.is_dn(dn) else dn
    return tidy.casefold()


def _values(attributes: dict[str, list[bytes]], name: str) -> list[str]:
    return [value.decode() for value in cidict(attributes).get(name, [])]


def _person(settings: LdapSettings, attributes: dict[str, list[bytes]]) -> Person | None:
    """They get the directory's spelling of their name, since it accepts many."""
    names = _values(attributes, settings.name_attribute)
    if not names:
        log.error("The LDAP server does not let Threshold read %s.", settings.name_attribute)
        return None
    emails = _values(attributes, settings.email_attribute)
    theirs = {_comparable(group) for group in _values(attributes, settings.groups_attribute)}
    roles = [role for role, groups in settings.groups.items() if theirs.intersection(map(_comparable, groups))]
    return Person(min(names), emails[0] if emails else None, frozenset(roles))


def _ask(connection: LDAPObject, settings: LdapSettings, name: str, password: str) -> Person | None:
    if settings.bind_dn:
        connection.simple_bind_s(settings.bind_dn, settings.secret(home()))
    has_name = f"({settings.name_attribute}={ldap.filter.escape_filter_chars(name)})"
    wanted = [settings.name_attribute, settings.email_attribute, settings.groups_attribute]
    found = connection.search_s(settings.base, ldap.SCOPE_SUBTREE, has_name, wanted)
    entries = [(dn, attributes) for dn, attributes in found if dn]  # a referral has no DN
    if len(entries) != 1:
        return None
    [(dn, attributes)] = entries
    try:
        connection.simple_bind_s(dn, password)
    except ldap.INVALID_CREDENTIALS:
        return None
    return _person(settings, attributes)


def authenticate(settings: LdapSettings, name: str, password: str) -> Person | None:
    if not password:  # many servers take that for an anonymous login, and say yes
        return None
    try:
        connection = ldap.initialize(settings.url)
        try:
            _secure(connection, settings)
            return _ask(connection, settings, name, password)
        finally:
            connection.unbind_s()
    except ldap.INVALID_CREDENTIALS:
        raise Unavailable(f"{settings.url} refused ldap.bind_dn or its password.") from None
    except ldap.LDAPError as error:
        raise Unavailable(
            f"{settings.url} could not be asked. Check ldap.url, ldap.base and ldap.ca_file. It said: {error}"
        ) from None
