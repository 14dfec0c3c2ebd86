"""Keeping the secrets of a tracking address out of all that is shown or stored."""

import re
from urllib.parse import unquote

# Up to the last @, since users do not always escape one in a password.
_USER = re.compile(r"(?<=://)(?P<name>[^:]*)(:(?P<password>.*))?@", re.DOTALL)


def login(uri: str) -> tuple[str, str] | None:
    """The user's name and password, if the address holds them."""
    found = _USER.search(uri)
    return (unquote(found["name"]), unquote(found["password"] or "")) if found else None


def without_login(uri: str) -> str:
    return _USER.sub("", uri, count=1)


def shown(uri: str) -> str:
    """Without the query too, where database drivers take passwords."""
    return without_login(uri).partition("?")[0]


def scrubbed(text: str, uri: str) -> str:
    """`text` from a library, which may quote the address or a part of it."""
    user, query = _USER.search(uri), without_login(uri).partition("?")[2]
    password = user and (user["password"] or user["name"])  # a token stands as the name
    text = text.replace(uri, shown(uri))
    for secret in filter(None, [query, password, unquote(password or "")]):
        text = text.replace(secret, "***")
    return text
