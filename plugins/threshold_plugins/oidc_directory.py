"""The college's OpenID Connect provider. Authlib speaks to it, and verifies its ID token."""

import logging
from collections.abc import Mapping

from authlib.integrations.flask_client import FlaskOAuth2App

from threshold_core.domain.directory import OidcSettings, Person
from threshold_core.domain.errors import BadInput, ThresholdError
from threshold_core.domain.settings import home

PROVIDER = "college"  # in the address that the provider sends people back to
TIMEOUT = 10  # seconds
log = logging.getLogger(__name__)


def provider(settings: OidcSettings) -> dict[str, object]:
    """An entry of OAUTH_PROVIDERS."""
    try:
        secret = settings.secret(home())
    except BadInput as error:  # commands load this too, and they work without it
        log.error("%s", error)
        secret = None
    client = {
        "client_id": settings.client_id,
        "client_secret": secret,
        "server_metadata_url": f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
        "client_kwargs": {
            "scope": " ".join(dict.fromkeys(["openid", *settings.scopes])),
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT,
        },
    }
    return {"name": PROVIDER, "icon": "fa-key", "token_key": "access_token", "remote_app": client}


def _claims(settings: OidcSettings, client: FlaskOAuth2App, token: Mapping[str, object]) -> Mapping[str, object]:
    """Some providers put everything in the ID token, and others have to be asked."""
    verified = token.get("userinfo")
    if not isinstance(verified, Mapping):
        raise ThresholdError("The provider sent no ID token.")
    is_complete = {settings.name_claim, settings.groups_claim, "email"} <= verified.keys()
    if is_complete or "userinfo_endpoint" not in client.load_server_metadata():
        return verified
    asked = client.userinfo(token=token)
    if asked.get("sub") != verified["sub"]:
        raise ThresholdError("The provider described somebody other than the person who logged in.")
    return {**asked, **verified}


def identify(settings: OidcSettings, client: FlaskOAuth2App, token: Mapping[str, object]) -> Person:
    claims = _claims(settings, client, token)
    name = claims.get(settings.name_claim)
    if not isinstance(name, str) or not name.strip():
        raise ThresholdError(f"The provider sent no {settings.name_claim}. Check oidc.name_claim and oidc.scopes.")
    email = claims.get("email") if claims.get("email_verified") not in (False, "false") else None
    if settings.name_claim == "email" and not email:
        raise ThresholdError("The provider has not verified this person's email, so it cannot be their name.")
    sent = claims.get(settings.groups_claim)
    theirs = sent if isinstance(sent, list) else [sent]
    roles = [role for role, groups in settings.groups.items() if any(group in theirs for group in groups)]
    return Person(" ".join(name.split()), str(email) if email else None, frozenset(roles))
