"""The configuration of Airflow's FAB auth manager, made from `threshold.toml`. Airflow reads the names in capitals."""

from airflow.sdk import conf
from flask_appbuilder.const import AUTH_DB, AUTH_LDAP, AUTH_OAUTH

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.settings import read_settings
from threshold_plugins import oidc_directory
from threshold_plugins.security import SecurityManager

THRESHOLD_SETTINGS = read_settings()
SECURITY_MANAGER_CLASS = SecurityManager
WTF_CSRF_TIME_LIMIT = None  # a login form lasts as long as its session, and not for an hour
SESSION_REFRESH_EACH_REQUEST = False  # or a slow stylesheet would write back the session as it was before a login

AUTH_TYPE = AUTH_DB
if THRESHOLD_SETTINGS.ldap:
    AUTH_TYPE = AUTH_LDAP
    AUTH_LDAP_SERVER = THRESHOLD_SETTINGS.ldap.url
if THRESHOLD_SETTINGS.oidc:
    AUTH_TYPE = AUTH_OAUTH
    OAUTH_PROVIDERS = [oidc_directory.provider(THRESHOLD_SETTINGS.oidc)]

if AUTH_TYPE != AUTH_DB and conf.getint("fab", "session_max_lifetime_minutes", fallback=0) <= 0:
    raise ThresholdError(
        "Groups are read when a person logs in, so a login must not last for ever. "
        "Set Airflow's [fab] session_max_lifetime_minutes, for example to 720."
    )
