"""Secrets known by what introduces them: a label, a command's option, a header or an address."""

import re

from arp_desktop.notes.document import Kind
from arp_desktop.notes.secrets.rule import Rule, Span, any_of, followed_by
from arp_desktop.notes.secrets.values import (
    is_chosen,
    is_generated,
    is_ordinary,
    is_placeholder,
    is_sentence,
    may_be_value,
    may_describe,
)

_PASSWORD = any_of(
    r"""pass~words? passwd pass~phrases? passcodes? \bpwd?\b _pwd?\b _pass\b \bpsk\b \bp/w\b
    (?:wi~fi|wlan|wpa2?)~(?:key|code|pass\b|schlüssel) (?:code|clé|clave|chiave)~(?:d[eu]l?~)?wi~fi
    security~(?:question~)?answer (?:seed|recovery|backup)~(?:phrase|words) passw[oö]rt(?:er)?
    kennw[oö]rt(?:er)? mots?~de~passe \bmdp\b contraseñas? \bsenhas? palavra~passe wachtwoord lösenord
    passord adgangskode salasana hasło \bheslo jelszó \bşifres?i? şifres?i? \bparola\b kata~sandi mật~khẩu
    парол[ьи] κωδικός~πρόσβασης 密码 密碼 口令 パスワード 비밀번호 암호 รหัสผ่าน
    पासवर्ड كلمة~(?:المرور|السر) رمز~عبور סיסמה"""
)
# These words mean other things too, so a plain word after them is no password.
_LOGIN = any_of(
    r"\bpass\b \blog~ins?\b \bsign~in\b credentials? \bcreds\b \bwi-?fi\b zugangsdaten identifiants \bclave\b"
)
# As in "user anna pass " and "admin / ".
_AFTER_USER = r"(?i)\b(?:u|user(?:name)?|login):? \S{1,60} (?:/ )?p(?:ass)?:? |\b(?:admin|root)(?: / |:)"
_CREDENTIAL = any_of(
    r"""tokens?\b secrets?\b (?:api|access|secret|private|app|signing|encryption|master|account)~keys?\b
    (?:2fa|mfa|otp)~seed"""
)
# After these, only a value that a machine made counts.
_KEY = any_of(
    r"""key\b key_base key-data \bauth\b _auth\b bearer authorization cookie session~id schlüssel clé clave
    chave chiave jeton токен ключ 密钥 密鑰 金鑰 令牌 トークン キー 토큰"""
)
_OPEN_KEY = re.compile(r"(?i)(?:public|pub|publishable|host|cache|idempotency).?\Z")
_ID_OF_KEY = re.compile(r"(?i)(?:-pair)?[ _-]id\b")
_PIN = any_of(
    r"""\bpin(?:~code|~number)?\b \bpuk\b \bcv[vc]2?\b geheimzahl пин(?:-код)? 暗証番号
    (?:door|alarm|gate|safe|lock|lockbox|keypad|entry|access|security|unlock):?~(?:code|combination)
    code~(?:for|to)~the~(?:door|alarm|gate|safe|lock(?:box)?) türcode digicode code~de~la~porte"""
)
_CODES = any_of(r"(?:recovery|backup|2fa|mfa|scratch|license|licence|product)~(?:codes?|keys?)")

_IS = any_of(
    r"""is was are remains to(?!~the) ist lautet est es é è är er это 是 为 為 は 는 은 คือ هي है
    adalah là"""
)
_MARKUP = r"""(?:["'`*_\]]|</?\w{1,8}>){0,4}"""
_SIGN = r"(?:=>|->|:=|::?(?!//)|=|→|\||\t|-(?= )|(?<=\w)>|(?<=['\"]),|\n +value:)"
# From a label to its value, as in: ` for staging is:`, `_PROD="`, `":\n\n`.
_LEAD = re.compile(
    rf"(?P<about>(?:_\w{{1,20}}|(?: [\w'@./-]{{1,30}}+){{1,6}}?)??(?: ?\([^()\n]{{1,30}}\))?)"
    rf"{_MARKUP} *+"
    rf"(?:(?:(?<![a-z])|(?<=[^ -~]))(?P<verb>{_IS})(?:(?![a-z])|(?<=[是为為は]))"
    rf"(?: now| still| just)? *+:?|(?P<sign>{_SIGN}))"
    r"(?P<gap>(?:\s|```\w*\n|\|\||[*_>|-](?=\s))*+)"
)
_WITH = re.compile(r"(?P<about> with| as) ")
_VALUE = re.compile(r"""["'`“„«「]([^\n"'`”“»」]{1,100})["'`”“»」]|[*_]?((?:(?!</)[!-~À-ɏЀ-ӿ]){1,200})""")
_FOR = r" (?:\(|(?:for|of|on|to the|für|d[eiou]l?|para|pour|voor|для|от) )"
_END_OF_VALUE = r"[.,;](?: |$)|。|です|입니다| [|(#-]|</| (?:and|but|until|since|for|if) "
_AS_A_TOPIC = re.compile(r"(?i) (?:polic|protect|hash|resets|length|requirement|rule|strength|complexity)")
# The label is only a part of a word or of a host's name, as in a link to a password manager.
_LONGER_NAME = re.compile(r"[A-Za-z0-9_/#=-]|\.(?:com|eu|ca|org|net|io)\b")
_LINK = re.compile(r"(?:\[[^\]]*+\]\(|<)?https?://")
_NAMED_AFTERWARDS = r"(?<!\S)(\S+) (?:is|as) (?:the|my|our|your) (?:[\w-]+ ){0,2}$"
_ASCII_RUN = re.compile(r"[!#-&(-+\--:<-_a-{}~]+")
# Neither a part of a link nor the id of a Logseq block.
_RANDOM_RUN = re.compile(r"(?<!id:: )(?<!\(\()(?<![\w/.#?&%+-])[\w+/-]{16,}+(?!\.\w)", re.ASCII)
# The next few words, up to a link or the end of the sentence, line or table cell.
_NEARBY = re.compile(r"(?:(?![.!?] |\(\()[^\n\[|。]){0,40}+[^\s\[|。]{0,200}")
_COMMAND = re.compile(r"(?:sudo|passwd|htpasswd|ssh|openssl|gpg|git|docker|kubectl|gcloud|aws|az|op) [a-z]")
_WINDOW = 300


def _value_at(text: str, position: int) -> tuple[str, bool]:
    """The value, and whether it was in quotes."""
    found = _VALUE.match(text, position)
    return (found[1] or found[2].rstrip(".,;:!?)\"'`*_|"), bool(found[1])) if found else ("", False)


def _password(text: str, start: int, end: int) -> Span | None:
    lead = _LEAD.match(text, end, end + _WINDOW)
    if lead and _leads_to_password(text, lead):
        return start, lead.end() + 1
    return (start, end) if _is_beside_password(text, start, end) else None


def _leads_to_password(text: str, lead: re.Match[str]) -> bool:
    value, quoted = _value_at(text, lead.end())
    # "Password for staging" names a password, and "Password policy" does not.
    named = not lead["about"].startswith(" ") or re.match(_FOR, lead["about"])
    if is_chosen(value) and " " not in value:
        return True
    if not named or not may_be_value(value):
        return False
    if value.isdecimal():
        return True
    is_plural = text[lead.start() - 1] in "sS" and text[lead.start() - 2] not in "sS"
    if is_plural or (lead["sign"] or lead["verb"]) in (",", "to", "was"):
        return False
    line = text[lead.end() : lead.end() + _WINDOW].partition("\n")[0]
    if lead["sign"] in ("|", "-", "\t"):  # These also part the headings of a table's columns.
        before = text[max(0, lead.start() - 60) : lead.start()].rpartition("\n")[2]
        is_pair = not re.search(r"\w *[|\t]", before) and line.strip("|*_` ") == value
        return is_pair and value.isalpha() and value.islower() and not may_describe(value)
    if quoted:
        return lead["sign"] == "=" or not is_sentence(value.split())
    if "```" in lead["gap"] and _COMMAND.match(line):
        return False
    words = re.split(_END_OF_VALUE, line, maxsplit=1)[0].strip("*_ ").split()
    return bool(words) and _spells_password(words, lead)


def _spells_password(words: list[str], lead: re.Match[str]) -> bool:
    """For a value of plain words, with nothing but its label to show what it is."""
    is_phrase = len(words) >= 3 and bool(re.fullmatch(r"[a-z]+", "".join(words))) and not is_sentence(words)
    if not lead["verb"]:
        is_alone = len(words) == 1 or (lead["sign"] == "=" and not lead["gap"])
        return is_phrase or (is_alone and not is_ordinary(words[0]))
    if may_describe(words[0]) or not words[0].isascii():
        return False
    # Few ordinary words of other languages are listed, so there only the shortest sentence counts.
    is_english = lead["verb"].lower() in ("is", "remains")
    return len(words) == 1 or is_phrase if is_english else len(words) == 1 and lead["about"].count(" ") <= 2


def _is_beside_password(text: str, start: int, end: int) -> bool:
    """As in "log in with password Tr0ub4dor&3" and "Tr0ub4dor&3 is the password"."""
    if _LONGER_NAME.match(text, end) or _AS_A_TOPIC.match(text, end):
        return False
    nearby = _NEARBY.match(text, end)
    runs = _ASCII_RUN.findall(nearby[0]) if nearby else []
    if before := re.search(_NAMED_AFTERWARDS, text[max(0, start - 60) : start]):
        runs.append(before[1].strip("`\"'"))
    digits_next = re.match(r" ?\d{6,}(?![\w-])", text[end : end + 40])
    return bool(digits_next) or any(is_chosen(run.rstrip(".:!?)").lstrip("(")) for run in runs)


def _login(text: str, start: int, end: int) -> Span | None:
    """As in "Login: admin / Tr0ub4dor&3"."""
    lead = _LEAD.match(text, end, end + _WINDOW) or _WITH.match(text, end)
    if not lead or _LINK.match(text, lead.end(), lead.end() + _WINDOW):
        return None
    pair = re.match(r"\S{1,60}?(?: ?/ ?|:| and )(?=[^\s/])", text[lead.end() : lead.end() + 70])
    value, _ = _value_at(text, lead.end() + (pair.end() if pair else 0))
    alone = text[start:end].lower() in ("pass", "clave") and not lead["about"]
    return (start, lead.end() + 1) if (pair or alone) and is_chosen(value) and " " not in value else None


def _after_user(text: str, start: int, end: int) -> Span | None:
    value, _ = _value_at(text, end)
    return (start, end) if is_chosen(value) and " " not in value else None


def _lists_password(line: str) -> bool:
    """Whether the line ends in one, as in "Router: Tr0ub4dor&3"."""
    words = line.replace("|", " ").split()
    return 0 < len(words) <= 8 and is_chosen(words[-1].strip("`\"'*_.")) and words[-1].isascii()


def _credential(text: str, start: int, end: int) -> Span | None:
    lead = _LEAD.match(text, end, end + _WINDOW)
    if lead and not lead["about"].startswith(" "):
        value, _ = _value_at(text, lead.end())
        is_setting = lead["sign"] == "=" and text[start:end].isupper() and may_be_value(value)
        if len(value) >= 8 and " " not in value and (is_setting or is_chosen(value)):
            return start, lead.end() + 1
    return _key(text, start, end)


def _key(text: str, start: int, end: int) -> Span | None:
    if _OPEN_KEY.search(text, max(0, start - 12), start) or _ID_OF_KEY.match(text, end):
        return None
    lead = _LEAD.match(text, end, end + _WINDOW)
    if lead and _lists_key(_value_at(text, lead.end())[0]):
        return start, lead.end() + 1
    nearby = _NEARBY.match(text, end)
    return (start, end) if nearby and _lists_key(nearby[0]) else None


def _lists_key(line: str) -> bool:
    return any(is_generated(run) for run in _RANDOM_RUN.findall(line))


def _lists_code(line: str) -> bool:
    groups = re.findall(r"\w{4,}", line)
    with_digits = [group for group in groups if re.search(r"\d", group)]
    return (
        len("".join(groups)) >= 8
        and len(with_digits) * 2 >= len(groups)
        and not re.search(r"20\d\d-\d\d-", line)
    )


def _last_word(text: str, start: int, end: int) -> Span | None:
    """For a cue that ends with the password itself."""
    value = re.split(r"://|[:= ]|-p", text[start:end].rstrip("@\"'"))[-1].lstrip("\"'")
    return None if is_placeholder(value) else (start, end)


_IN_ADDRESS = r"://(?:[^\s/:@]*:[^\s/]{3,}|\w{20,})@"
_IN_COMMAND = "|".join(
    (
        r"\s(?:-u|--user) [A-Za-z][\w@.-]*:\S{4,}",
        r"\b(?:mysql\w*|mariadb) (?:-\S+ (?:\w\S* )?)*-p\S{4,}",
        r"\b(?:sshpass|docker login|az login) (?:-\S+ (?:\w\S* )?)*-p ?\S{4,}",
        r"\bredis-cli (?:-\S+ (?:\w\S* )?)*-a \S{4,}",
        r"(?i:identified by|with password) '[^\s']{4,}'",
        r"(?:\brequirepass|\blogin \S+\s+password|--password)[ =][^\s-]\S{3,}",
    )
)
_IN_REQUEST = r"Authorization\W+Basic [A-Za-z0-9+/]{12,}|[?&](?:sig|X-Amz-Signature)=[\w%+/-]{16,}"
_TO_NUMBER = rf"(?: [^\W\d]{{1,20}}+){{0,5}}?{_MARKUP} *(?:{_IS}:?|{_SIGN})\s*{_MARKUP}| #?"

RULES = (
    Rule(Kind.SECRET, "a password", _PASSWORD, _password, _lists_password),
    Rule(Kind.SECRET, "a password", _LOGIN, _login),
    Rule(Kind.SECRET, "a password", _AFTER_USER, _after_user),
    Rule(Kind.SECRET, "a password", f"{_IN_ADDRESS}|{_IN_COMMAND}", _last_word),
    Rule(Kind.SECRET, "an API key", _CREDENTIAL, _credential, _lists_key),
    Rule(Kind.SECRET, "an API key", _KEY, _key),
    Rule(Kind.SECRET, "an API key", _IN_REQUEST, _last_word),
    Rule(Kind.SECRET, "a PIN", _PIN, followed_by(rf"(?:{_TO_NUMBER})\d{{3,8}}[A-D]?(?![\w-]|[.,]\d)")),
    Rule(
        Kind.SECRET,
        "a recovery code",
        _CODES,
        followed_by(rf"(?:{_TO_NUMBER})(?=[\w-]{{0,12}}\d)[A-Za-z0-9]{{4,}}[ -]?[A-Za-z0-9]{{4}}"),
        _lists_code,
    ),
)
