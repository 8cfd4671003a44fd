"""Tells a secret value from a placeholder, a piece of code or an ordinary word."""

import re

from arp_desktop.notes.secrets.rule import any_of

_PLACEHOLDER = re.compile(
    r"(?i)^(?:[<\[{(]|\$[{(]|(?-i:\$[A-Z_]+\d?$|\$[a-z_]+$)|%\w+%$|%[s(])|x{4}|\*\*|••|\.\.\.|___"
    r"|^(?:your|insert|enter|replace|paste|put)[_ -]|^(?-i:your[A-Za-z]+)$|[_-]here$|placeholder|redacted"
    r"|^(?:my[_-]?)?(?:pass(?:word|wd)?|pwd?|secret|token|(?:api[_-]?)?key)$"
)
_REFERENCE = re.compile(
    # A link or a path.
    r"\w://|^(?:~|\.\.?)?/\w+/|^~/|\]\(|\]\]|</?\w+>"
    # A variable or a call.
    r"|^[A-Z]+(?:_[A-Z]+\d?)+$|^[A-Za-z_][\w.]*[(\[](?:[\"')$]|[a-z_.]*[),\]]?$|[a-z_.]+[(,=])"
    r"|^(?:self|this|args|config|settings)\.|^(?=.*[._])[A-Za-z_.]*(?i:pass|pwd|secret|token|key)[A-Za-z_.]*$"
)
# These mix letters, digits and signs too, but are seldom a password.
_COMMON_FORM = re.compile(
    # An address, file, date, version, measure, ticket, shortcut, compound or standard.
    r"^[\w.+-]+@[\w-]+\.[a-z.]{2,}$|^[\w./-]+\.[a-z]{2,4}(?::\d{2,5})?$"
    r"|^\d{1,4}[-./]\d\d?(?:[-./]\d{1,4})?$|^v\d[\d.]*$"
    r"|^\d{1,3}\+?-?[a-z]{1,10}$|^[A-Z]{2,6}-\d{1,5}$|^(?i:ctrl|cmd|alt|option|shift)\+"
    r"|^[A-Z\d]{2,4}-[^\W\d]{5,}$|^(?:[a-z]+-){2,}\d+$"
    r"|^(?i:(?:aes|sha|rsa|utf|base|argon|pbkdf|oauth|fido|md|ed|[hre]s|pkcs|x|u?int)-?\d+(?:id|-\w+)*)$"
    # Abbreviations side by side, as in 2FA/MFA.
    r"|^(?i:1password)|^\d?[A-Z]{2,5}\d?(?:/\d?[A-Z]{2,5}\d?)+$"
)
# What is said of a password, and the small words of a sentence.
_ORDINARY = any_of(
    r"""a an the my your our their his her its this that it you we i they is are was be not no yes in on at to
    of for from with by as or and if see ask use same none null nil true false n/a na tbd todo empty blank
    unknown string str text bool boolean int bytes number any optional mandatory necessary important wrong
    right correct incorrect valid invalid weak strong safe unsafe secure insecure long short simple easy hard
    private public secret unique different new old set reset sent kept lost gone done here there below above
    fine ok good bad enough forgotten hidden shown given known written stolen broken random case-sensitive
    sensitive personal yours mine what where how too very also only still now always never ready missing
    pending working coming default vault keychain 1password bitwarden lastpass keepass confidential temporary
    manual automatic required (?:encrypt|hash|chang|unchang|expir|updat|disabl|enabl|sav|stor|remov|protect)ed
    vertraulich persönlich personnel confidentiel secret[ao] segreta confidencial der die das ein eine im
    nicht siehe falsch sicher geheim leer erforderlich abgelaufen ungültig le la les un une dans voir pas
    obligatoire requis expiré el los una en ver obligatori[ao] incorrect[ao] requerid[ao] segur[ao] o um uma
    não obrigatória incorreta il non obbligatoria errata het een niet"""
)
_DESCRIBING = re.compile(r"(?i)[a-z]{2,}[a-df-z]ed|[a-z]+(?:able|ible|ly|tion|less)")
_WORD_BORDER = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def may_be_value(value: str) -> bool:
    return len(value) >= 4 and not is_placeholder(value) and not _REFERENCE.search(value)


def is_chosen(value: str) -> bool:
    """Whether it mixes characters as people do in a password, and no word does."""
    return (
        len(value) >= 6
        and may_be_value(value)
        and not _COMMON_FORM.search(value)
        and bool(re.search(r"[^\W\d_]", value))
        and bool(re.search(r"\d|\w[!@#$%^&*+]+\w", value) or len(_WORD_BORDER.findall(value)) >= 3)
    )


def is_generated(value: str) -> bool:
    """Whether it is long and jumbled, as a machine makes a key."""
    is_name = re.search(r"[a-z]{4}[-/_][a-z]{3,}[-/_]|^(?:[A-Z]?[a-z]{3,}+[-/_]?)++\d{0,4}$", value)
    jumbled = len(_WORD_BORDER.findall(value)) >= 4
    return len(value) >= 16 and jumbled and not is_name and not is_placeholder(value)


def is_ordinary(word: str) -> bool:
    return bool(re.fullmatch(_ORDINARY, word.strip(".,")))


def may_describe(word: str) -> bool:
    """Whether it could go on from "the password is" in a sentence about passwords."""
    return is_ordinary(word) or bool(_DESCRIBING.fullmatch(word.strip(".,")))


def is_sentence(words: list[str]) -> bool:
    """Whether the words talk about a password rather than spell one."""
    return sum(map(may_describe, words)) > len(words) // 4
