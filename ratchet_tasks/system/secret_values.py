"""Deciding which variables hold a secret, and which parts of their values are one."""

import os
import re
from collections.abc import Iterator

SHORTEST_SECRET = 8
# Letters and digits together, as in `hunter2`, are no ordinary word or number even when they are shorter.
_SHORT_SECRET = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[^\s.]{6,}")
# A registry's access token, as the password of its URL, runs to thousands of characters.
_URL_LOGIN = r"://([^\s:/@\"]{0,8000}+)(?::([^\s/?#\"]{0,8000}))?@"
_URL_QUERY = r"\?[\w.%\[\]-]{1,64}=[^\s\"'<>#\\]{1,16000}"
LONGEST_URL_MATCH = 16_100

# These may be joined to other words, as in PGPASSWORD.
_SECRET_STEM = re.compile(
    r"(?<!tik)token(?!i[sz])|secret(?!ar)|passw(?:or)?d(?!less)|passphrase|credential|connectionstring"
    r"|(?:api|access|private|auth|master|licen[cs]e|signing|encryption)key|(?:pg|db|ssh)pass"
)
# These are ordinary words too, so at the start of a name, as in KEY_PREFIX, they say nothing.
_SECRET_WORDS = frozenset(
    {"auth", "authorization", "bearer", "connstr", "creds", "dsn", "jwt", "key", "keys", "pass", "pat"}
    | {"cookie", "psk", "psw", "pw", "pwd", "sig", "signature", "sk"}
)
# They do before one of these, as in AUTH_HEADER and KEY_B64.
_FORMS = frozenset({"b", "base", "header", "headers", "json", "string", "value"})
# A name that ends in one of these describes a secret, as API_KEY_FILE does.
_DESCRIPTIONS = frozenset(
    {"command", "dir", "directory", "endpoint", "file", "folder", "helper", "name", "path", "prefix"}
    | {"algorithm", "audience", "backend", "domain", "expiration", "expiry", "hasher", "host", "issuer"}
    | {"length", "lifetime", "limit", "method", "mode", "provider", "region", "scheme", "scope", "sock"}
    | {"store", "timeout", "ttl", "type"}
)
# Keys of a table or a cache, switches, and counts of a model's tokens.
_OTHER_MEANINGS = re.compile(
    r"\b(?:cache|foreign|idempotency|partition|routing|sort) keys?$|^(?:use|enable|disable|skip) auth$"
    r"|\b(?:max|min|num)\b.* tokens$|\btokens per\b|\bexpires? "
)
# These only outweigh the ordinary words: AUTH_USER is a setting, and VAULT_SECRET_ID a secret.
_SETTINGS = frozenset({"alias", "id", "plugin", "uri", "url", "user", "username"})
_WELL_KNOWN_DEFAULTS = frozenset(
    {"cassandra", "change-me", "change_me", "changeit", "changeme", "clickhouse", "development", "keycloak"}
    | {"localstack", "minioadmin", "mysecretpassword", "password", "placeholder", "postgres", "rabbitmq"}
    | {"authorization"}
)
# Exported shell functions, and the names of git's settings.
_NO_SECRETS = ("BASH_FUNC_", "GIT_CONFIG_KEY_")
_REFERENCE = r"\$\{.*\}|\$[A-Z_]+"
_ASSIGNMENT = r"""(?<![\w.-])([\w.-]+)(=|["']:|:) *(?=(?:"([^"]*)"|'([^']*)'|\{([^}]*)\}|([^\s;&,"']+)))"""
# Each has the secret as its one group. Unlike any text, a variable is known to hold a whole URL or command.
# The key is a part of every match. Few values have one, and compiling all of these would slow each start.
_PLACES = {
    "https://": r"https://(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks"
    r"|[\w.-]+\.webhook\.office\.com)/(\S+)",
    "@": r"^[\w+:]+://[^\s:/@]*:(?!\d+[/?#])(\S+)@[\w.-]+(?:[:/?]|$)",
    "(": r"^[\w.-]+:(\S+)@(?:tcp|unix)\(",
    "-u": r"(?:^|\s)(?:-u|--user)[ =]['\"]?[^\s:]+:([^\s'\"]+)",
}
_OPTION = r"""(?:^|\s)--([\w-]+) +['"]?([^\s'"-][^\s'"]*)"""
_AUTHORIZATION = r"""(?i)(?:authorization["']?[=:] ?["']?\w+|\bbearer|\bbasic)(?: |%20)([\w.~+/=-]+)"""


def secrets_of(name: str, value: str) -> set[str]:
    """The value, if the name says that it is a secret, and each part of it that is a secret by itself."""
    value = value.strip()
    if not _is_long_enough(value) or name.startswith(_NO_SECRETS):
        return set()
    if name.endswith("PWD") and os.path.isdir(value):
        return set()
    found = set(_embedded(value))
    if _is_secret_name(name):
        found |= {value, *_parts(value)}
    elif value.startswith("http") and re.search(r"(?i)webhook|_hook(?![a-z])", name):
        found |= {value, *filter(_looks_generated, re.split(r"[/?=&]", value)[3:])}
    elif name.upper().endswith("_HEADERS") or re.fullmatch(r"BUNDLE_\w+__(?:COM|ORG|NET|IO|DEV)", name):
        # A header's name, or a gem server's, need not say that it takes a credential.
        found |= {word for word in re.findall(r"[=:] ?([\w.~+-]+)", value) if _looks_generated(word)}
    own_words = _words(name)
    return {
        secret
        for secret in found
        if _is_long_enough(secret) and secret.lower() not in own_words and not _is_placeholder(secret)
    }


def in_urls(text: str) -> Iterator[tuple[int, int]]:
    """Where the URLs of any text hold a password, or what looks like a token."""
    for login in re.finditer(_URL_LOGIN, text) if "://" in text else ():
        if _looks_generated(login[1]):
            yield login.span(1)
        if login[2] and not _is_placeholder(login[2]):
            yield login.span(2)
    for query in re.finditer(_URL_QUERY, text) if "?" in text else ():
        for pair in re.finditer(r"[?&;]([^=&;]+)=([^&;]{8,})", query[0]):
            if _is_secret_name(pair[1]) and _looks_generated(pair[2]):
                yield query.start() + pair.start(2), query.start() + pair.end(2)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _is_secret_name(name: str) -> bool:
    words = _words(name)
    if not words or words[-1] in _DESCRIPTIONS or _OTHER_MEANINGS.search(" ".join(words)):
        return False
    if any(map(_SECRET_STEM.search, words)) or words[-2:] == ["connection", "string"]:
        return True
    if words[-1] in _SETTINGS or "public" in words or "publishable" in words:
        return False
    return not _SECRET_WORDS.isdisjoint(words if _FORMS.issuperset(words[1:]) else words[1:])


def _is_long_enough(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET or bool(_SHORT_SECRET.fullmatch(value))


def _is_placeholder(value: str) -> bool:
    return value.lower() in _WELL_KNOWN_DEFAULTS or bool(re.fullmatch(_REFERENCE, value))


def _looks_generated(word: str) -> bool:
    return len(word) >= 20 or (len(word) >= SHORTEST_SECRET and any(map(str.isdigit, word)))


def _embedded(value: str) -> Iterator[str]:
    """Secrets that show as such under any name: in a URL, a header, a connection string or JSON."""
    if not re.search(r"[=: ]", value):
        return
    yield from (value[start:end] for start, end in in_urls(value))
    for key, sign, *forms in re.findall(_ASSIGNMENT, value):
        assigned = "".join(forms).replace("\\n", "\n")
        # A bare colon may be prose, such as a commit's subject.
        if _is_secret_name(key) and (sign != ":" or _looks_generated(assigned)):
            yield assigned
    for credentials in re.findall(_AUTHORIZATION, value) if " " in value or "%20" in value else ():
        yield from _with_basic_password(credentials)
    for sign, place in _PLACES.items():
        yield from re.findall(place, value) if sign in value else ()
    if "--" in value:
        yield from (given for option, given in re.findall(_OPTION, value) if _is_secret_name(option))
    if "PRIVATE KEY-----" in value:
        yield value


def _with_basic_password(credentials: str) -> Iterator[str]:
    from base64 import b64decode

    try:
        _, password = b64decode(credentials, validate=True).decode().split(":", 1)
    except ValueError:
        yield from filter(_looks_generated, [credentials])
    else:
        yield from (credentials, password)


def _parts(value: str) -> Iterator[str]:
    """A variable may hold a list of keys, `user:password`, or a scheme before a token."""
    if value.startswith("{") or "://" in value or re.search(r"=[^=;]+;", value):
        return
    for item in re.split(r"[,;]", value.strip("[]")):
        yield (item := item.strip(" \"'"))
        if "\n" not in item:
            yield item.partition(":")[2]
            yield from filter(_looks_generated, item.split())
