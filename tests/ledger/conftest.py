from ledgers import database  # noqa: F401
from postgres import postgres_server, postgres_url  # noqa: F401
