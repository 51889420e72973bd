from postgres import postgres_server, postgres_url  # noqa: F401
from spark import spark  # noqa: F401
