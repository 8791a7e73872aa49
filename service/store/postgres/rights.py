"""What stations may do in the plant's database. Granted here, since each release brings its own tables."""

from sqlalchemy import Connection, text

ROLE = "wiresight_station"  # deploy/postgres/setup.sql makes it
WRITE, ADD = "SELECT, INSERT, UPDATE, DELETE", "SELECT, INSERT"
LESS = {"alembic_version": "SELECT", "audit": ADD, "reports": ADD, "report_pictures": ADD, "tokens": None}

_UNGRANTED = text(
    "SELECT relname FROM pg_class, pg_roles WHERE rolname = :role AND relkind = 'r'"
    " AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
    " AND relowner = (SELECT oid FROM pg_roles WHERE rolname = current_user)"
    " AND NOT has_table_privilege(pg_roles.oid, pg_class.oid, 'SELECT')"
)


def missing(connection: Connection) -> dict[str, str]:
    """By table. Nothing if the server has no such role."""
    names = connection.scalars(_UNGRANTED, {"role": ROLE})
    return {name: rights for name in names if (rights := LESS.get(name, WRITE))}


def grant(connection: Connection) -> None:
    quote = connection.dialect.identifier_preparer.quote
    if wanted := missing(connection):
        for table, rights in wanted.items():
            connection.exec_driver_sql(f"GRANT {rights} ON {quote(table)} TO {ROLE}")
        schema = quote(connection.exec_driver_sql("SELECT current_schema()").scalar_one())
        connection.exec_driver_sql(f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA {schema} TO {ROLE}")
