"""The college's directory, reached by LDAP or OpenID Connect: its settings, and what it says of a person."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from threshold_core.domain.errors import BadInput
from threshold_core.domain.staff import Role

NO_LDAP_LIBRARY = (
    "LDAP needs the package python-ldap, which is compiled as it installs. On Debian or Ubuntu, run "
    "`apt-get install gcc python3-dev libldap-dev libsasl2-dev`, then `pip install python-ldap` in Threshold's "
    "environment."
)

Text = Annotated[str, Field(min_length=1)]
Attribute = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9-]*$")]
OneOrMore = Annotated[tuple[Text, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


@dataclass(frozen=True)
class Person:
    """Somebody who has just proved to the directory who they are."""

    name: str
    email: str | None
    roles: frozenset[Role]


class DirectorySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)  # every command imports it

    secret_variable: ClassVar[str]

    groups: Annotated[dict[Role, OneOrMore], Field(min_length=1)]
    secret_file: Path | None = None

    def secret(self, home: Path) -> str:
        """From the environment, else from a file that only its owner can read."""
        if given := os.environ.get(self.secret_variable):
            return given
        if not self.secret_file:
            raise BadInput(f"The directory needs a secret. Set {self.secret_variable}, or name a `secret_file`.")
        path = home / self.secret_file.expanduser()
        try:
            if path.stat().st_mode & 0o077:
                raise BadInput(f"Others can read or change {path}. Run `chmod 600` on it.")
            secret = path.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise BadInput(f"{path} is not UTF-8 text.") from None
        if not secret:
            raise BadInput(f"{path} is empty. Put the secret in it.")
        return secret


class LdapSettings(DirectorySettings):
    secret_variable: ClassVar[str] = "THRESHOLD_LDAP_PASSWORD"

    url: Annotated[str, Field(pattern=r"^ldaps?://[^/@\s]+/?$")]
    base: Text
    bind_dn: Text | None = None  # without one, the search is anonymous
    ca_file: Path | None = None
    name_attribute: Attribute = "uid"
    email_attribute: Attribute = "mail"
    groups_attribute: Attribute = "memberOf"

    @model_validator(mode="after")
    def _groups_are_named_in_full(self) -> Self:
        if any("=" not in group for groups in self.groups.values() for group in groups):
            raise ValueError("give each group's whole DN, such as cn=advisers,ou=groups,dc=example,dc=edu")
        return self


class OidcSettings(DirectorySettings):
    secret_variable: ClassVar[str] = "THRESHOLD_OIDC_SECRET"

    issuer: Annotated[str, Field(pattern=r"^(https://[^/@\s]+|http://127\.0\.0\.1:\d+)(/\S*)?$")]
    client_id: Text
    scopes: OneOrMore = ("profile", "email")
    name_claim: Text = "preferred_username"
    groups_claim: Text = "groups"
