"""Makes room for a backup. The schema itself stays, since its administrator may not let us make another."""

from dataclasses import dataclass

from psycopg2 import sql

from threshold_core.store import cluster
from threshold_core.store.database import Database

# Sequences come after tables, which take their own with them.
_DROP_OURS = """
do $$
declare
    statement text;
begin
    for statement in
        select format('drop %s if exists threshold.%I cascade',
            case relkind when 'r' then 'table' when 'v' then 'view' else 'sequence' end, relname)
        from pg_class
        where relnamespace = 'threshold'::regnamespace and relkind in ('r', 'v', 'S') and pg_has_role(relowner, 'usage')
        order by relkind = 'S'
    loop execute statement; end loop;
    for statement in
        select format('drop routine if exists %s cascade', oid::regprocedure) from pg_proc
        where pronamespace = 'threshold'::regnamespace and pg_has_role(proowner, 'usage')
    loop execute statement; end loop;
    for statement in
        select format('drop type if exists threshold.%I cascade', typname) from pg_type
        where typnamespace = 'threshold'::regnamespace and typtype in ('d', 'e', 'c') and pg_has_role(typowner, 'usage')
    loop execute statement; end loop;
end $$
"""

_GRANTS = """
select relname as table, privilege_type as privilege, rolname as role, is_grantable
from pg_class, aclexplode(relacl) left join pg_roles r on r.oid = grantee
where relnamespace = 'threshold'::regnamespace and grantee <> relowner and pg_has_role(relowner, 'usage')
"""


@dataclass(frozen=True)
class Grant:
    table: str
    privilege: str
    role: str | None  # None is everybody
    is_grantable: bool


def clear_if_empty(db: Database) -> list[Grant] | None:
    """Returns the grants on what it dropped, or None if there is data."""
    with db.exclusive():
        if cluster.has_loads(db) or db.exists("select from staff"):
            return None
        grants = db.all(Grant, _GRANTS)
        db.run(_DROP_OURS)
    return grants


def grant_again(db: Database, grants: list[Grant]) -> None:
    with db.transaction(), db.cursor() as cursor:
        for grant in grants:
            role = sql.Identifier(grant.role) if grant.role else sql.SQL("public")
            statement = f"grant {grant.privilege} on {{}} to {{}}" + " with grant option" * grant.is_grantable
            cursor.execute(sql.SQL(statement).format(sql.Identifier(grant.table), role))
