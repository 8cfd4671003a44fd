"""Secrets known by their shape: providers' tokens and private keys."""

import re

from arp_desktop.notes.document import Kind
from arp_desktop.notes.secrets.rule import Rule, Span
from arp_desktop.notes.secrets.values import is_placeholder

_TOKEN = "|".join(
    (
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
        r"(?:gh[pousr]|github_pat|[sr]k_(?:live|test|prod)|whsec|shp(?:at|ca|pa|ss)|do[opr]_v1)_\w{16,}",
        r"(?:npm|hf|gsk|r8|ntn|secret|sbp|pul|lin_api|sntry[su]|glsa|glc|rubygems|re)_[A-Za-z0-9]{30,}",
        r"(?:dckr_pat|sb_secret|figd|lsv2_pt|nfp|pscale_(?:pw|tkn))_[\w-]{20,}",
        r"(?:sk|gl(?:pat|rt|dt|ptt)|xox[a-z]|xapp|pypi|xai|pplx|tskey|GOCSPX|PMAK|NRAK|xkeysib)-[\w-]{16,}",
        r"(?:AIza|ATATT|ATBB|EAA[A-Z]|sq0(?:atp|csp)-|LTAI)[\w-]{20,}",
        r"(?:ya29|hv[sb]|SG|dp\.(?:pt|st))\.[\w.-]{30,}",
        r"(?:dapi|key-|SK)[0-9a-f]{32}\b",  # Databricks, Mailgun, Twilio
        r"[0-9a-f]{32}-us\d",  # Mailchimp
        r"(?:bot)?\d{8,10}:AA[\w-]{30,}",  # Telegram
        r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}",  # Discord
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",  # JSON Web Token
        r"A3-[A-Z0-9]{6}-[A-Z0-9-]{25,}",  # 1Password
        # Links that open one item of a password manager for whoever has them.
        r"share\.1password\.com/s#[\w-]{20,}|(?:send|vault)\.bitwarden\.(?:com|eu)/#[\w/-]{30,}",
        r"hooks\.(?:slack|zapier)\.com/\w+/[\w/]{20,}",
        r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{20,}",
        r"webhook\.office\.com/webhookb2/[\w@/-]{40,}",
    )
)
_ONE_LINE_KEY = (
    r"\b(?:AGE-SECRET-KEY-1|[xyzt]prv|nsec1|LS0tLS1CRUdJTi[A-Za-z0-9]{0,16}(?:UFJJVk|BQUklW|SSVZB))\w{40,}"
)
_KEY_OPENING = r"BEGIN\s[A-Z0-9\s]{0,30}(?:PRIVATE\sKEY|Static key)|PuTTY-User-Key-File|Private-Lines:"
_KEY_BORDER = re.compile(
    rf"{_KEY_OPENING}|(?P<end>END\s[A-Z0-9\s]{{0,30}}(?:PRIVATE\sKEY|Static key)|Private-MAC)"
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
# The lines of a key whose last line is missing, also where they are quoted or spaced out.
_KEY_LINES = re.compile(r"[^\n]*+(?:\n[\s>#]*+(?:[\w-]++: [^\n]*+|[A-Za-z0-9+/=.]++[ \t]*+(?=\n|\Z)))*+")


def _token(text: str, start: int, end: int) -> Span | None:
    token = text[start:end]
    # Lower-case words with dashes are a name, such as "sk-learn-cheat-sheet".
    is_name = re.fullmatch(r"(?:[a-z]{1,15}+[-_]|\d{1,4}+[-_])++[a-z]{0,15}+\d{0,4}+", token)
    return None if is_name or is_placeholder(token[-16:]) else (start, end)


def _key_block(text: str, start: int, end: int) -> Span | None:
    border = _KEY_BORDER.search(text, end)
    limit = border.start() if border else len(text)
    if border and border["end"]:
        stop = border.end()
    else:
        stop = lines.end() if (lines := _KEY_LINES.match(text, end, limit)) else limit
    return (start, stop) if _KEY_MATERIAL.search(text, end, stop) else None


RULES = (
    Rule(Kind.SECRET, "a private key", _KEY_OPENING, _key_block),
    Rule(Kind.SECRET, "a private key", _ONE_LINE_KEY, _token),
    Rule(Kind.SECRET, "an API key", rf"\b_?(?:{_TOKEN})", _token),
)
