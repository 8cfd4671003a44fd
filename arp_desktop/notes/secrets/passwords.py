"""Secrets known by what introduces them: a label, a command's option, a header or an address."""

import re

from arp_desktop.notes.findings import Kind
from arp_desktop.notes.secrets.rule import Rule, Span, any_of, followed_by
from arp_desktop.notes.secrets.values import (
    is_chosen,
    is_generated,
    is_placeholder,
    is_sentence,
    may_be_value,
)

_PASSWORD = any_of(
    r"""pass~words? passwd pass~phrases? passcodes? \bpwd?\b _pwd?\b _pass\b \bpsk\b \bp/w\b
    (?:wi~fi|wlan|wpa2?)~(?:key|code|pass\b|schlüssel) (?:seed|recovery|backup)~(?:phrase|words)
    passw[oö]rt(?:er)? kennw[oö]rt(?:er)? mots?~de~passe \bmdp\b contraseñas? \bsenhas? palavra~passe
    wachtwoord lösenord passord adgangskode salasana hasło \bheslo jelszó \bşifres?i? şifres?i? \bparola\b
    kata~sandi mật~khẩu парол[ьи] κωδικός~πρόσβασης 密码 密碼 口令 パスワード 비밀번호 암호 รหัสผ่าน पासवर्ड
    كلمة~(?:المرور|السر) رمز~عبور סיסמה"""
)
# These words mean other things too, so a plain word after them is no password.
_LOGIN = any_of(
    r"\bpass\b \blog~ins?\b credentials? \bcreds\b \bwi-?fi\b zugangsdaten identifiants \bclave\b"
)
_CREDENTIAL = any_of(
    r"""tokens?\b secrets?\b (?:api|access|secret|private|app|signing|encryption|master|account)~keys?\b"""
)
# After these, only a value that a machine made counts.
_KEY = any_of(
    r"""key\b key_base key-data \bauth\b _auth\b bearer authorization cookie session~id schlüssel clé clave
    chave chiave jeton токен ключ 密钥 密鑰 金鑰 令牌 トークン キー 토큰"""
)
_OPEN_KEY = re.compile(r"(?i)(?:public|pub|publishable|host|cache|idempotency).?\Z")
_PIN = any_of(
    r"""\bpin(?:~code|~number)?\b \bpuk\b \bcv[vc]2?\b geheimzahl пин(?:-код)? 暗証番号
    (?:door|alarm|gate|safe|lock|lockbox|keypad|entry|access|security|unlock)~(?:code|combination)
    türcode digicode"""
)
_CODES = any_of(r"(?:recovery|backup|2fa|mfa|scratch|license|licence|product)~(?:codes?|keys?)")

_IS = any_of(
    r"""is was are remains to ist lautet est es é è är er to это 是 为 為 は 는 은 คือ هي है adalah là"""
)
_MARKUP = r"""(?:["'`*_\]]|</?\w{1,8}>){0,4}"""
_SIGN = r"(?:=>|->|:=|::?(?!//)|=|→|\||\t|-(?= )|(?<=\w)>)"
# From a label to its value, as in: ` for staging is:`, `_PROD="`, `":\n\n`.
_LEAD = re.compile(
    rf"(?P<about>(?:_\w{{1,20}}| ?\([^()\n]{{1,30}}\)|(?: [\w'@./-]{{1,30}}+){{1,6}}?)??){_MARKUP} *+"
    rf"(?:(?:(?<![a-z])|(?<=[^ -~]))(?P<verb>{_IS})(?![a-z])(?: now| still| just)? *+:?|(?P<sign>{_SIGN}))"
    r"(?P<gap>(?:\s|```\w*\n|[*_>|-](?=\s))*+)"
)
_VALUE = re.compile(r"""["'`“„«「]([^\n"'`”“»」]{1,100})["'`”“»」]|[*_]?((?:(?!</)[!-{}~À-ɏЀ-ӿ]){1,200})""")
_WORDS_TO_END = re.compile(
    r"([^\W\d_][\w!-]*+(?: [^\W\d_]++){0,24}+)[*_]?(?:[.,;](?= |$)| *(?:$|[|<(#]))", re.M
)
_ASCII_RUN = re.compile(r"[!#-&(-+\--:<-_a-{}~]+")
# Neither a part of a link nor the id of a Logseq block.
_RANDOM_RUN = re.compile(r"(?<!id:: )(?<!\(\()(?<![\w/.#?&%+-])[\w+/-]{16,}+(?!\.\w)", re.ASCII)
# The next few words, up to a link or the end of the sentence, line or table cell.
_NEARBY = re.compile(r"(?:(?![.!?] |\(\()[^\n\[|。]){0,40}+[^\s\[|。]{0,200}")
_WINDOW = 300


def _value_at(text: str, position: int) -> tuple[str, bool]:
    """The value, and whether it was in quotes."""
    found = _VALUE.match(text, position)
    return (found[1] or found[2].rstrip(".,;:!?)\"'`*_"), bool(found[1])) if found else ("", False)


def _password(text: str, start: int, end: int) -> Span | None:
    if lead := _LEAD.match(text, end, end + _WINDOW):
        value, quoted = _value_at(text, lead.end())
        found = (start, lead.end() + 1)
        if (is_chosen(value) and " " not in value) or (
            value.isdecimal() and len(value) >= 4 + len(lead["about"]) // 8
        ):
            return found
        # A plain word counts only where the label names it outright.
        named = not lead["about"].startswith(" ") or lead["about"].startswith((" for ", " (", " to the "))
        stated = (lead["sign"] or lead["verb"]) not in ("|", "-", "\t", "to", "are", "was")
        if named and stated and may_be_value(value) and text[end - 1] != "s":
            words = _WORDS_TO_END.match(text, lead.end(), lead.end() + _WINDOW)
            if quoted and not is_sentence(value):
                return found
            if words and _spells_password(words[1], lead):
                return found
    return _chosen_nearby(text, start, end)


def _spells_password(words: str, lead: re.Match[str]) -> bool:
    count = len(words.split())
    if is_sentence(words) or not words.isascii():
        return count == 1 and lead["sign"] == ":" and words.islower() and not is_sentence(words)
    return count == 1 or (count >= 3 and words.islower()) or (count == 2 and lead["sign"] == ":")


def _chosen_nearby(text: str, start: int, end: int) -> Span | None:
    """As in "log in with password Tr0ub4dor&3" and "Tr0ub4dor&3 is the password"."""
    if text[end : end + 1].isascii() and text[end : end + 1] not in " :,.\n":
        return None
    nearby = _NEARBY.match(text, end)
    for run in _ASCII_RUN.findall(nearby[0] if nearby else "")[:5]:
        if is_chosen(run.rstrip(".:!?)").lstrip("(")):
            return start, end
    before = re.search(r"(\S+) is (?:the|my|our) (?:[\w-]+ ){0,2}$", text[max(0, start - 60) : start])
    return (start, end) if before and is_chosen(before[1].strip("`\"'")) else None


def _login(text: str, start: int, end: int) -> Span | None:
    """As in "Login: admin / Tr0ub4dor&3"."""
    lead = _LEAD.match(text, end, end + _WINDOW)
    if not lead:
        return None
    pair = re.match(r"\S{1,60}?(?: ?/ ?|:| and )(?=[^\s/])", text[lead.end() : lead.end() + 70])
    value, _ = _value_at(text, lead.end() + (pair.end() if pair else 0))
    alone = text[start:end].lower() in ("pass", "clave") and not lead["about"]
    return (start, lead.end() + 1) if (pair or alone) and is_chosen(value) and " " not in value else None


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
    if _OPEN_KEY.search(text, max(0, start - 12), start):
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
    value = re.split(r"[:= ]|-p", text[start:end].rstrip("@\"'"))[-1].lstrip("\"'")
    return None if is_placeholder(value) else (start, end)


_IN_ADDRESS = r"://[^\s/:@]*:[^\s/@]{3,}@"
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
    Rule(Kind.SECRET, "a password", f"{_IN_ADDRESS}|{_IN_COMMAND}", _last_word),
    Rule(Kind.SECRET, "an API key", _CREDENTIAL, _credential, _lists_key),
    Rule(Kind.SECRET, "an API key", _KEY, _key),
    Rule(Kind.SECRET, "an API key", _IN_REQUEST, _last_word),
    Rule(Kind.SECRET, "a PIN", _PIN, followed_by(rf"(?:{_TO_NUMBER})\d{{3,8}}(?![\w-]|[.,]\d)")),
    Rule(
        Kind.SECRET,
        "a recovery code",
        _CODES,
        followed_by(rf"(?:{_TO_NUMBER})(?=[\w-]{{0,12}}\d)[A-Za-z0-9]{{4,}}[ -]?[A-Za-z0-9]{{4}}"),
        _lists_code,
    ),
)
