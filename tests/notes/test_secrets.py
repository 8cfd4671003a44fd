import random
import string

import pytest
from mnemonic import Mnemonic

from arp_desktop.notes.document import Kind, without_held
from arp_desktop.notes.readers import read_document
from arp_desktop.notes.secrets import find_secrets


def jumble(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


def phrase(language="english"):
    return Mnemonic(language).to_mnemonic(random.Random(1).randbytes(16))


def shared(text):
    return without_held(text, find_secrets(text))


HEX = jumble(32, "0123456789abcdef")
PASSWORD = "Gl4cier" + "!moss"
BEGIN, END = (f"-----{border} RSA PRIVATE" + " KEY-----" for border in ("BEGIN", "END"))
TOKENS = [
    "AK" + "IA" + jumble(16, string.ascii_uppercase),
    *(prefix + "_" + jumble(36) for prefix in ("ghp", "github_pat", "sk_live", "npm", "hf", "whsec")),
    *(prefix + "-" + jumble(40) for prefix in ("sk", "sk-proj", "sk-ant-api03", "glpat", "xoxb")),
    "ghp" + "\\_" + jumble(36),
    "AI" + "za" + jumble(35),
    "123456789:" + "AA" + jumble(33),
    ".".join(("ey" + "J" + jumble(20), "ey" + "J" + jumble(30), jumble(43))),
    "https://hooks.slack" + ".com/services/T0123/B0456/" + jumble(24),
    "AGE-SECRET" + "-KEY-1" + jumble(58).upper(),
]
PASSWORD_PLACES = """\
The database password is: @@
The password for the staging database is @@.
I changed the root password to @@ yesterday.
Log in as admin with password @@
@@ is the wifi password.
**Password:** `@@`
- **Password**: @@
password:: @@
Password (staging) - @@
pw @@
Use @@ as the password.
Sign in with anna and @@
define('DB_PASSWORD', '@@');
- name: DB_PASSWORD¶  value: @@
user: anna, pass: @@
Login: anna / @@
user anna pass @@
Router: admin / @@
Clave del wifi: @@
export DB_PASSWORD="@@"
SMTP_PASS=@@
{"user": "anna", "dbPassword": "@@"}
<password>@@</password>
Server=db;Uid=sa;Pwd=@@;
postgres://anna:@@&#64;db.internal/app
mysql -u root -p@@ app
curl -u anna:@@ https://api.internal
Password:¶@@
The password is¶@@
The admin password is:¶¶@@
Use this password:¶¶```text¶@@¶```
## Password¶¶@@
Password¶========¶¶@@
## Passwords¶¶- Router: Other9!pass¶- Printer: @@
| Password | @@ |
| Site | Password | Notes |¶|---|---|---|¶| a | Other9!pass | |¶| b | @@ | old |
site,user,password¶mail,anna,@@
Site\tPassword¶Mail\t@@
Das Passwort für den Server lautet @@.
Mot de passe : @@
La contraseña es @@
A senha do banco é @@
Пароль от сервера: @@
数据库密码是@@。
パスワード：@@
비밀번호는 @@입니다
كلمة المرور: @@
pass\u200bword:\xa0@@
Log in as anna with @@
You can log into the NAS with @@.
Sign in to Grafana as admin, @@
ssh in as deploy with @@
The zip opens with @@
Unlock the laptop with `@@`
SSID AcmeGuest, key @@
username anna, @@
anna&#64;example.com / @@
anna&#64;example.com:@@
Staging db: @@
| Router | admin | @@ |
@@
client_secret: @@""".replace("&#64;", "@").split("\n")
KEY_PLACES = [
    "API key: @@",
    "aws_secret_access_key = @@",
    "The token for the deploy bot is @@.",
    "Authorization: Bearer @@",
    "curl -H 'X-Api-Key: @@' https://api.internal",
    "https://api.internal/v1?access_token=@@&page=2",
    "Weather key @@",
    "Here is the API key:\n\n@@",
    "## API keys\n\n- Maps: @@",
    "| Service | Token |\n|--|--|\n| Maps | @@ |",
    "API-Schlüssel: @@",
]


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        *(("Try @@ for now.", token) for token in TOKENS),
        *((place.replace("¶", "\n"), PASSWORD) for place in PASSWORD_PLACES),
        *((place, key) for place in KEY_PLACES for key in (HEX, jumble(40))),
        ("The wifi password is @@.", "sunflower"),
        *(
            ("Password: @@", value)
            for value in ("swordfish", "butterfly", "Blue.Sky.Rain", "2024summer", "k9|mP2q", "123456")
        ),
        ("The password to the safe is @@ and the key is under the mat.", "marmalade"),
        ("Password for Grafana (admin): @@", "correct-horse-battery"),
        *((place, "sunflower") for place in ("| Password | @@ |", "Password — @@", "密码是@@。")),
        *(("Log in as anna with @@", value) for value in ("Sommer2024!", "Fluffy#2019")),
        ("Netflix: anna@example.com  @@", "Fluffy#2019"),
        ("2FA seed: @@", "JBSWY3DPEHPK3PXP"),
        ("Alarm: code @@", "4821"),
        ("PGPASSWORD=@@ psql", "zebra"),
        ("Le mot de passe du wifi est @@.", "tournesol"),
        ("Passphrase: @@", "correct horse battery staple"),
        ('The password is "@@" for now', "open sesame"),
        ("| Site | Password |\n|--|--|\n| Mail | @@ |", "swordfish"),
        ("Пароль: @@", "ромашка"),
        ("JWT_SECRET=@@", "keyboardcat"),
        ("The door code is @@.", "4821"),
        ("PIN: @@", "0042"),
        ("Backup codes:\n\n1234 5678\n@@", "8765 4321"),
        ("Authorization: Basic @@", "YW5uYTpzd29yZGZpc2g="),
        *(("Wallet: @@", phrase(language)) for language in ("english", "french", "chinese_simplified")),
        ("@@", "\n".join(f"{n}. {word}" for n, word in enumerate(phrase().split(), 1))),
        ("@@", ", ".join(phrase().title().split())),
        *(("Visa @@ 12/29", gap.join(["4111", "1111", "1111", "1111"])) for gap in ("", " ", "-", "\u202f")),
        ("Amex @@.", "3782 822463 10005"),
        ("卡号@@", "５５５５５５５５５５５５４４４４"),
        ("Pay @@ by Friday", "GB82 WEST 1234 5698 7654 32"),
        ("Pay @@.", "nl91abna0417164300"),
        ("Pay @@", "FR14 2004 1010 0505\n0001 3M02 606"),
        ("Account number: @@", "31926819"),
        *(("Filed under @@.", id) for id in ("536-90-4399", "AB 12 34 56 C", "12345678Z", "390.533.447-05")),
        ("号码@@", "11010519491231002X"),
        ("SSN @@", "536904399"),
        ("Her passport number is @@.", "C01X00T478"),
        ("Steuer-ID: @@", "36 574 261 809"),
    ],
)
def test_a_secret_is_held_and_the_rest_shared(place, secret):
    text = f"# Setup\n\nFirst things.\n\n{place.replace('@@', secret, 1)}\n\nLast things."
    findings = find_secrets(text)
    left = without_held(text, findings)
    assert not any(line in left for line in secret.split("\n"))
    assert left.startswith("# Setup\n\nFirst things.")
    assert left.endswith("Last things.")
    assert {finding.kind for finding in findings} == {Kind.SECRET}


@pytest.mark.parametrize(
    "text",
    [
        "Use a strong password, and keep it in 1Password.",
        "The password is stored in the vault.",
        "A password is required.",
        "If the password is wrong, try again.",
        "Passwords: at least 12 characters, hashed with Argon2id.",
        "The password is encrypted with AES-256.",
        "Password: ask Anna",
        "Password: see the vault",
        "Password reset: done",
        "Password rotation is due 2026-03-01.",
        "Password: ********",
        "password: <your password>",
        "password: ${DB_PASSWORD}",
        "password: string",
        'password = os.environ["DB_PASSWORD"]',
        "password = request.form.password",
        "API_KEY=your-api-key-here",
        "OPENAI_API_KEY=sk-" + "x" * 30,
        "postgres://user:password@localhost/app",
        "Authorization: Bearer $TOKEN",
        "## Passwords\n\nChange them every 90 days.",
        "| User | Password | Notes |\n|--|--|--|\n| anna | required | new |",
        "Das Passwort ist falsch.",
        "Le mot de passe est personnel.",
        "La password di crittografia non è salvata, purtroppo.",
        "パスワードはAcmeアカウントとは別です。",
        "Turn on password protection in Windows11.",
        "Password: encrypted",
        "| site | password | notes |",
        "| Option | Use |\n|--|--|\n| `--password` | Asked for if left out |\n| `--region` | Automatic |",
        f"https://files.internal/a.png?Key-Pair-Id={jumble(20)}",
        "The key point is the 2026-roadmap-for-q3-and-q4.",
        "See sk-learn-cheat-sheet-for-beginners.",
        f"Fixed in commit {HEX}.",
        f"The file starts with {BEGIN} and ends with {END}.",
        "Order 4111 1111 1111 1112 shipped.",
        "https://photos.internal/4111111111111111",
        "Pi is not 3.4111111111111111.",
        "Part DE00 3704 0044 0532 0130 00.",
        "The passport expires 2031-04-02.",
        "Password manager: Bitwarden",
        "proxy_pass https://notes.internal/serve?url=a$request_uri;",
        "Design token: color-primary-500",
        "Log in with OAuth2 or Auth0.",
        "Sign in to Office365!",
        "Welcome to: Web3Summit!",
        "Fixed in: Issue#1234",
        "Needs: React@18",
        "Discord: Anna#4821",
        "Budget: Q3R&Dplan",
        "Cell: Sheet1!A12",
        "See: Roadmap2026#Hiring",
        "anna@example.com / Room204",
        "ssh Deploy@host01",
        "Pin 13 drives the light.",
        "They would never share their secret plans with other people before lunch time today.",
    ],
)
def test_talk_of_secrets_is_shared(text):
    assert find_secrets(text) == ()


@pytest.mark.parametrize("ending", [f"\n{END}", ""])
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\n> "])
def test_a_private_key_is_held_whole(gap, ending):
    key = gap.join([BEGIN, "Proc-Type: 4,ENCRYPTED\n", jumble(64), jumble(63), "QmFy=="]) + ending
    assert shared(f"Before it.\n\n{key}\n\nAfter it.") == "Before it.\n\nAfter it."


def test_a_private_key_is_held_when_its_borders_are_wrapped():
    key = "\n\n".join([BEGIN.replace(" ", "\n"), jumble(64), jumble(63), END.replace(" ", "\n")])
    assert shared(f"Before it.\n\n{key}\n\nAfter it.") == "Before it.\n\nAfter it."


@pytest.mark.parametrize("line", ["PIN: ~~4821~~ 9912", f"Password: ~~{PASSWORD}~~", f"~~Old~~{TOKENS[1]}"])
def test_striking_through_does_not_hide_a_secret_from_the_rules(line):
    assert shared(f"Before it.\n\n{line}") == "Before it."


def test_a_list_loses_only_the_item_with_what_is_under_it():
    text = f"- Host: db\n- Password: {PASSWORD}\n  or the old one\n  - with a 2 after it\n- Port: 5432"
    assert shared(text) == "- Host: db\n\n- Port: 5432"


def test_a_table_loses_only_the_row():
    text = f"| Name | Value |\n|--|--|\n| Password | {PASSWORD} |\n| Port | 5432 |"
    assert shared(text) == "| Name | Value |\n|--|--|\n\n| Port | 5432 |"


def test_the_span_is_right_after_characters_that_change_length():
    assert shared(f"ﬃ ㍿ e\u0301 **a**\n\nPassword: {PASSWORD}\n\nEnd") == "ﬃ ㍿ e\u0301 **a**\n\nEnd"


def test_the_key_follows_the_secret_and_not_its_place():
    [first] = find_secrets(f"Password:\n\n{PASSWORD}")
    [moved] = find_secrets(f"New opening.\n\nPassword:\n\n{PASSWORD}")
    [changed] = find_secrets(f"Password:\n\n{PASSWORD}2")
    assert first.key == moved.key != changed.key
    assert first.reason == changed.reason == "a password"


def test_a_file_is_read_with_both_kinds_of_finding():
    document = read_document(
        f"Done.\r\n\r\nMarta earns 61,000 EUR. Password: {PASSWORD}\r\n".encode(), "a.md"
    )
    assert {finding.kind for finding in document.findings} == {Kind.SECRET, Kind.PERSONAL}
    assert without_held(document.visible, document.findings) == "Done."


def test_any_mix_of_pieces_gives_spans_of_whole_lines():
    pieces = [
        "\n",
        "\n\n",
        "- ",
        "  ",
        "|",
        "\t",
        "# ",
        "password",
        ":",
        PASSWORD,
        BEGIN,
        END,
        HEX,
        "\ud800",
        "é",
    ]
    choose = random.Random(0)
    for _ in range(500):
        text = "".join(choose.choices(pieces, k=20))
        for finding in find_secrets(text):
            start, end = finding.span
            assert 0 <= start < end <= len(text)
            assert f"\n{text}"[start] == f"{text}\n"[end] == "\n"


@pytest.mark.parametrize("number", ["131052Y308T", "010594-9032", "020504B904H", "701063-2391"])
def test_new_and_temporary_nordic_ids_are_held(number):
    assert [each.reason for each in find_secrets(f"Hers is {number}, she says.")] == ["a national id"]
