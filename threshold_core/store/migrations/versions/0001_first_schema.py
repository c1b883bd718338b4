"""The first schema, from the SQL files in the folder `0001` beside this one."""

from pathlib import Path

from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    for path in sorted((Path(__file__).parent / revision).glob("*.sql")):
        op.get_bind().exec_driver_sql(path.read_text(encoding="utf-8"), execution_options={"no_parameters": True})
