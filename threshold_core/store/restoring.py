"""Makes room for a backup. The schema itself stays, since its administrator may not let us make another."""

from dataclasses import dataclass

from psycopg2 import sql

from threshold_core.domain.display import listing
from threshold_core.domain.errors import BadInput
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
select relname as table, attname as column, privilege_type as privilege, rolname as role, is_grantable
from pg_class c, lateral (
    select null as attname, relacl as acl union all select attname, attacl from pg_attribute where attrelid = c.oid
) lists, aclexplode(acl) left join pg_roles r on r.oid = grantee
where relnamespace = 'threshold'::regnamespace and grantee <> relowner and pg_has_role(relowner, 'usage')
"""

_OTHERS_VIEWS = """
select array(
    select distinct theirs.oid::regclass::text
    from pg_depend d join pg_rewrite r on r.oid = d.objid join pg_class theirs on theirs.oid = r.ev_class
    join pg_class ours on ours.oid = d.refobjid and ours.relnamespace = 'threshold'::regnamespace
    where d.classid = 'pg_rewrite'::regclass and theirs.relnamespace <> ours.relnamespace
)
"""


@dataclass(frozen=True)
class Grant:
    table: str
    column: str | None
    privilege: str
    role: str | None  # None is everybody
    is_grantable: bool


def clear(db: Database) -> list[Grant]:
    """Returns the grants on what it dropped."""
    with db.exclusive():
        if cluster.has_loads(db) or db.exists("select from staff"):
            raise BadInput("This database already holds data. Restore into a new THRESHOLD_HOME or an empty database.")
        if views := db.value(_OTHERS_VIEWS):
            raise BadInput(
                f"A restore would drop {listing(views)}. Drop those views first, and make them again after it."
            )
        grants = db.all(Grant, _GRANTS)
        db.run(_DROP_OURS)
    return grants


def _statement(template: str, grant: Grant) -> sql.Composed:
    what = sql.SQL(grant.privilege + " ({})" * bool(grant.column)).format(sql.Identifier(grant.column or ""))
    role = sql.Identifier(grant.role) if grant.role else sql.SQL("public")
    return sql.SQL(template).format(what, sql.Identifier(grant.table), role)


def grant_exactly(db: Database, grants: list[Grant]) -> None:
    """Default privileges may have given back one that was revoked."""
    with db.transaction():
        statements = [_statement("revoke {} on {} from {}", grant) for grant in db.all(Grant, _GRANTS)]
        statements += [
            _statement("grant {} on {} to {}" + " with grant option" * grant.is_grantable, grant) for grant in grants
        ]
        with db.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
