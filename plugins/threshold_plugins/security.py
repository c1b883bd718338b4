"""Logs people in to Airflow's FAB auth manager from the college's directory, beside those who have a password.

A name is one or the other, so that the directory's `admin` cannot become Threshold's. Flask-AppBuilder's own LDAP and
OAuth logins do not keep them apart. They also register everybody in the directory, and never update an email.
"""

import logging
from collections.abc import Mapping
from pathlib import Path

from airflow.providers.fab.auth_manager.models import User
from airflow.providers.fab.auth_manager.security_manager.override import FabAirflowSecurityManagerOverride
from airflow.providers.fab.auth_manager.views.auth_login import CustomAuthDBView
from flask import current_app, flash, has_request_context, redirect, request
from flask_wtf.csrf import CSRFError
from werkzeug.wrappers import Response

from threshold_core.domain.directory import NO_LDAP_LIBRARY, Person
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.logins import DIRECTORY, GROUP_ROLES, OPERATOR
from threshold_core.domain.settings import Settings
from threshold_core.domain.staff import Role
from threshold_plugins import oidc_directory
from threshold_plugins.accounts import has_own_password, usable_email

AIRFLOW_ROLES = {role: name for name, role in GROUP_ROLES.items()} | {Role.operator: OPERATOR}
log = logging.getLogger(__name__)


class PasswordView(CustomAuthDBView):
    """With OpenID Connect, the main login page has no field for a password."""

    route_base = "/password"


def _settings() -> Settings:
    settings: Settings = current_app.config["THRESHOLD_SETTINGS"]
    return settings


def _tell(message: str) -> None:
    if has_request_context():  # a request for a token has no page
        flash(message, "warning")


def _offer_a_fresh_form(error: CSRFError) -> Response | CSRFError:
    """A login form that has outlived its session would end in Bad Request, with no way on."""
    if not request.path.endswith("/login/"):
        return error
    _tell("That form was too old. Log in again.")
    return redirect(f"?{request.query_string.decode(errors='replace')}", 303)


class SecurityManager(FabAirflowSecurityManagerOverride):
    def register_views(self) -> None:
        super().register_views()
        current_app.register_error_handler(CSRFError, _offer_a_fresh_form)
        if _settings().oidc and self.auth_view:
            page = Path(__file__).with_name("oidc_login.html").read_text()
            self.auth_view.login_template = current_app.jinja_env.from_string(page)
            self._rate_limit_logins(self.appbuilder.add_view_no_menu(PasswordView()))

    def auth_user_db(self, username: str, password: str, rotate_session_id: bool = True) -> User | None:
        user = super().auth_user_db(username, password, rotate_session_id)
        return user if user and has_own_password(user) else None

    def auth_user_ldap(self, username: str, password: str, rotate_session_id: bool = True) -> User | None:
        user = self.find_user(username=username)
        if user and has_own_password(user):
            return self.auth_user_db(username, password, rotate_session_id)
        person = self._ask_ldap(username, password)
        return self._log_in(person, rotate_session_id) if person else None

    def _ask_ldap(self, username: str, password: str) -> Person | None:
        settings = _settings().ldap
        if not settings:
            return None
        try:
            from threshold_plugins import ldap_directory

            return ldap_directory.authenticate(settings, username, password)
        except (ImportError, ThresholdError) as error:
            log.error("%s", NO_LDAP_LIBRARY if isinstance(error, ImportError) else error)
            _tell("The college's directory could not be asked. Tell the person who operates Threshold.")
            return None

    def get_oauth_user_info(self, provider: str, resp: Mapping[str, object]) -> dict[str, Person]:
        settings = _settings().oidc
        assert settings
        return {"person": oidc_directory.identify(settings, self.oauth_remotes[provider], resp)}

    def auth_user_oauth(self, userinfo: Mapping[str, Person], rotate_session_id: bool = True) -> User | None:
        return self._log_in(userinfo["person"], rotate_session_id)

    def _log_in(self, person: Person, rotate_session_id: bool) -> User | None:
        """Somebody who has left every group still gets in, with no role, so that the pages hear of it."""
        user = self.find_user(username=person.name)
        if user and has_own_password(user):
            _tell(f"{person.name} has a password of Threshold's own, and cannot log in through the college.")
            return None
        if not user and not person.roles:
            _tell(f"{person.name} is in none of the groups that may use Threshold.")
            return None
        roles = [self.add_role(name) for name in (DIRECTORY, *(AIRFLOW_ROLES[role] for role in person.roles))]
        email = usable_email(self, person.name, person.email)
        if user:
            user.roles, user.email = roles, email
            if not self.update_user(user):
                return None
        else:
            self.add_user(person.name, person.name, "", email, roles)
        # The rest of a login, whatever its kind: refuse a disabled user, renew the session's id, and count it.
        return super().auth_user_oauth({"username": person.name}, rotate_session_id)
