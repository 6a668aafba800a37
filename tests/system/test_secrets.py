import base64
import html
import json
import os

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command

from ratchet_tasks.system.output import Output
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.verdict.masking import masked
from ratchet_tasks.verdict.run import Problem

KEY = "BEGIN MADE-UP KEY\nQUJDREVGR0hJSktM\nTU5PUFFSU1RVVldY\n=="
SECRET_NAMES = """NPM_AUTH npm_config__authToken DOCKER_AUTH_CONFIG AUTH_HEADER DB_PW SMTP_PASS MYSQL_PWD PASS
    OPENAI_API_KEY_2 STRIPE_KEY_LIVE API_KEYS GCP_CREDENTIALS ERRORS_DSN BLOB_CONNECTION_STRING
    VAULT_SECRET_ID MEILI_MASTERKEY STRIPE_SK SESSION_COOKIE"""
HARMLESS_NAMES = """GIT_AUTHOR_NAME TOKENIZER_MODEL SSH_AUTH_SOCK AUTH_DOMAIN HOST_AUTH_METHOD
    CACHE_KEY_PREFIX NEXT_PUBLIC_MAPS_KEY GIT_CONFIG_KEY_0 SECRETARY BYPASS PATH TOKEN_ISSUER SECRETS_BACKEND
    SECRET_MANAGER_REGION CACHE_KEY TABLE_SORT_KEY MAX_OUTPUT_TOKENS TOKEN_EXPIRES_IN TIKTOKEN_ENCODING
    USE_AUTH COOKIE_DOMAIN"""
AWKWARD = "a\\b'c\"d<é>&e"
TOKEN = "made0up7token5e1d"


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("GH_TOKEN_2", "12345678", True),
        ("my_secret", "12345678", True),
        ("PGPASSWORD", "12345678", True),
        ("API_KEY", "12345678", True),
        ("API_KEY", "1234567", False),
        ("DB_PASSWORD", "hunter2", True),
        ("DB_PASSWORD", "secret", False),
        ("API_KEY_VERSION", "v1.2.3", False),
        ("KEYBOARD", "12345678", False),
        ("API_KEY_FILE", "12345678", False),
        *((name, "12345678", True) for name in SECRET_NAMES.split()),
        *((name, "12345678", False) for name in HARMLESS_NAMES.split()),
        ("PWD", "/usr/bin", False),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("DB_PASSWORD", "Password", False),
        ("AUTH_HEADER", "Authorization", False),
        ("PACKAGE", "http://localhost:4873/left-pad@latest", False),
        ("GLAZEDB_X_PASSWORD", "changeme", False),
        ("KILNSHOP_PASSWORD", "kilnshop", False),
        ("DB_PASSWORD", "kilnshop", True),
        ("DB_PASSWORD", "${ROOT_PASSWORD}", False),
        ("CI_COMMIT_TITLE", "auth: simplify the basic implementation", False),
        ("DATABASE_URL", "postgres://postgres:postgres@db/shop?sslmode=verify-full", False),
        ("REMOTE", "https://somebody@host/shop.git?sort=created_at", False),
    ],
)
def test_which_variables_are_secrets(name, value, masked):
    assert Secrets({name: value}).mask(f"<{value}>") == ("<***>" if masked else f"<{value}>")


@pytest.mark.parametrize(
    ("value", "printed", "masked"),
    [
        (KEY, KEY, "***"),
        (KEY, json.dumps(KEY), '"***"'),
        (KEY, KEY.replace("\n", "\r\n"), "***"),
        (KEY, KEY.replace("\n", " "), "***"),
        (KEY, KEY.replace("\n", "\n> "), "***\n> ***\n> ***\n> =="),
        (AWKWARD, repr(AWKWARD), "'***'"),
        (AWKWARD, repr(AWKWARD.encode()), "b'***'"),
        (AWKWARD, html.escape(AWKWARD), "***"),
        (AWKWARD, json.dumps(AWKWARD, ensure_ascii=False), '"***"'),
        ("it's\\made-up", repr('say "it\'s\\made-up"'), "'say \"***\"'"),
        ("p@ss word/1", "?a=p%40ss+word%2F1&b=p%40ss%20word%2F1", "?a=***&b=***"),
        ("abcdabcd", "abcdabcdabcd", "***"),
    ],
)
def test_the_ways_in_which_programs_print_a_secret(value, printed, masked):
    assert Secrets({"A_KEY": value}).mask(printed) == masked


def test_secrets_that_overlap_leave_nothing_of_either():
    assert Secrets({"A_KEY": "12345678ab", "B_KEY": "abcdefgh"}).mask("<12345678abcdefgh>") == "<***>"


@pytest.mark.parametrize("password", ["x", "p@ss", "t" * 2000])
def test_a_password_in_any_url(password):
    text = f"https://me:{password}@host:80/a@b and http://host:80/x@y"
    assert Secrets({}).mask(text) == "https://me:***@host:80/a@b and http://host:80/x@y"


@pytest.mark.parametrize("password", ["made#up7word", "made/up+word=", "made?up@word"])
def test_a_password_that_a_variables_url_does_not_escape(password):
    url = f"pg://me:{password}@db:5432/shop"
    assert Secrets({"DATABASE": url}).mask(url) == "pg://me:***@db:5432/shop"


def test_a_value_that_names_a_file_which_is_not_utf_8_is_masked_and_can_be_stored():
    name = os.fsdecode(b"caf\xe9")
    (problem,) = masked([Problem(name, f"{name}: {TOKEN}")], Secrets({"A_KEY": TOKEN}))
    assert msgspec.json.decode(msgspec.json.encode(problem), type=Problem) == Problem(
        "caf\ufffd", "caf\ufffd: ***"
    )


def test_the_password_of_a_variables_url_is_a_secret_on_its_own():
    assert Secrets({"DATABASE": "pg://me:open%20sesame@db"}).mask("open%20sesame, open sesame") == "***, ***"


@given(st.lists(st.sampled_from(["SECRETVALUE", "x://u:PASS@h ", "é", "." * 4000]), max_size=12), st.data())
def test_no_cut_shows_a_part_of_a_secret_or_loses_the_end(tmp_path_factory, pieces, data):
    output = Output(str(tmp_path_factory.getbasetemp()), Secrets({"A_KEY": "SECRETVALUE"}))
    for piece in [*pieces, "end"]:
        output.append(piece.encode())
    kept = output.masked_end(data.draw(st.integers(6, 40) | st.integers(6, 20_000)))
    assert kept.endswith(b"end")
    assert not set(kept) & set(b"SECRETVALUEPASS")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ERRORS", f"https://{TOKEN}@errors.example/4"),
        ("REMOTE", f"https://{TOKEN}:x-oauth-basic@host/shop.git"),
        ("FEED", f"https://host/feed?page=2&access_token={TOKEN}"),
        ("BLOBS", f"Protocol=https;AccountName=shop;AccountKey={TOKEN};Suffix=example"),
        ("ODBC", f"Driver={{SQL}};UID=shop;PWD={{{TOKEN}}}"),
        ("LIBPQ", f"host=db password='{TOKEN}'"),
        ("JAVA_OPTS", f"-Xmx1g -Ddb.password={TOKEN}"),
        ("HEADER", f"Authorization: token {TOKEN}"),
        ("HEADER", f"X-Api-Key: {TOKEN}"),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"x-team={TOKEN},x-dataset=shop"),
        ("BUNDLE_GEMS__EXAMPLE__COM", f"ada:{TOKEN}"),
        ("DATABASE_URL", f"shop:{TOKEN}@tcp(db:3306)/shop"),
        ("CURL_OPTIONS", f"-s -u ada:{TOKEN}"),
        ("CLIENT_ARGS", f"--verbose --password {TOKEN}"),
        ("TEAM_CHANNEL", f"https://shop.webhook.office.com/{TOKEN}"),
        ("EXPORTER_HEADERS", f"team=shop,Authorization=Bearer%20{TOKEN}"),
        ("LOGIN", "Basic " + base64.b64encode(f"ada:{TOKEN}".encode()).decode()),
        ("REGISTRY_AUTH", f"ada:{TOKEN}"),
        ("API_KEYS", f"first-made-up-key, {TOKEN},third-made-up-key"),
        ("API_KEYS", json.dumps(["first-made-up-key", TOKEN])),
        ("ACCOUNT", json.dumps({"type": "service", "private_key": f"BEGIN\n{TOKEN}\nEND"})),
        ("CHAT_WEBHOOK_URL", f"https://chat.example/in/{TOKEN}"),
        ("ALERTS", f"https://hooks.slack.com/services/{TOKEN}"),
    ],
)
def test_a_secret_inside_a_value_is_masked_on_its_own(name, value):
    secrets = Secrets({name: value})
    assert secrets.mask(f"<{TOKEN}>") == "<***>"
    assert TOKEN not in secrets.mask(value)


def test_a_token_in_any_url():
    text = f"GET /a?page=20240101&api_key={TOKEN}&sort=name of https://{TOKEN}@host/, and ssh://git@host/"
    assert Secrets({}).mask(text) == text.replace(TOKEN, "***")


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
@pytest.mark.parametrize("before", [0, 1, 2, 50, 110])
def test_a_secret_in_base64_at_any_offset(encode, before):
    value = "???>>>~~~made-up-value"
    encoded = encode(b"u" * before + value.encode() + b"tail").decode()
    masked = Secrets({"A_KEY": value}).mask(f"first\n{encoded}\nlast")
    assert masked.startswith("first\n") and masked.endswith("\nlast")
    inner = encoded.replace("\n", "")[before * 4 // 3 + 2 :][:24]
    assert not any(inner[at : at + 4] in masked for at in range(20))


def test_what_every_key_file_holds_is_no_secret():
    pem = "-----BEGIN PRIVATE KEY-----\nQUJDREVGR0hJSktM\n-----END PRIVATE KEY-----"
    account = json.dumps({"type": "service_account", "private_key": pem}, indent=2)
    library = '"type": "service_account",\n-----BEGIN PRIVATE KEY-----\n'
    assert Secrets({"GCP_CREDENTIALS": account}).mask(library + "QUJDREVGR0hJSktM") == library + "***"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".env", f"\ufeffAPI_TOKEN={TOKEN}\r\n"),
        (".env.local", f"not a line\nexport API_TOKEN='{TOKEN}' # old\nAPI_TOKEN=another-one\n"),
        ("apps/web/prod.env", f'DB="pg://ada:{TOKEN}@db"'),
        (".ratchet/evals/fixtures/shop/config/.env", f"DB_PW = {TOKEN}"),
    ],
)
def test_a_dotenv_file_counts_like_the_environment(box, file, content):
    box.write(file, content)
    box.write(".env.example", "API_TOKEN=your-token-here")
    os.mkfifo(box.root / ".env.served")
    box.cases(pay=command(f"echo {TOKEN} your-token-here; false"))
    called = box.run()
    assert "*** your-token-here" in called.stdout
    kept = [
        path for name in ("runs", "fixtures_cache") for path in box.root.glob(f".ratchet/evals/{name}/**/*")
    ]
    assert [path.name for path in kept if path.is_file() and TOKEN.encode() in path.read_bytes()] == []
    assert TOKEN not in called.output + box.eval("report", "--run", TOKEN).refusal
