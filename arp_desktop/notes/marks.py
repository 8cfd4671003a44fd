"""Marks by which an owner keeps a note back: properties, tags, banners, and names of files and folders."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from arp_desktop.notes.document import Finding, on_note

_ASCII_WORDS = bytes(ord(chr(code).lower()) if chr(code).isalnum() else 32 for code in range(256))
_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")
_WORD = re.compile(r"[^\W_]+")


def words_of(text: str) -> list[str]:
    """Without case, accents and punctuation."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(_ACCENTS_AND_INVISIBLES.sub("", unicodedata.normalize("NFKD", text).casefold()))


def plain(text: str) -> str:
    return " ".join(words_of(text))


def plain_set(listed: str) -> frozenset[str]:
    return frozenset(map(plain, listed.split(",")))


class Force(Enum):
    # Standing alone, it is never anything but a label.
    CLEAR = auto()
    # It may also be an item in a list, or an option that a manual explains.
    LIKELY = auto()
    # It is often a subject too, as in a chapter on secrets.
    AMBIGUOUS = auto()


class Label(NamedTuple):
    name: str
    force: Force


_ORDERS = ", ".join(
    f"{opening} {verb}"
    for opening in ("do not", "don't", "dont", "never")
    for verb in ("share", "distribute", "forward", "publish", "circulate", "disclose", "redistribute")
)
_LISTED = {
    Force.CLEAR: f"""{_ORDERS},
        confidential, confidental, in confidence, top secret, eyes only, under nda, off the record,
        internal only, internal use only, for internal use, official use only, staff only,
        employees only, team only,
        not for distribution, not for sharing, not for publication, not for circulation, not for release,
        not for public release, not for external use, not for external distribution, not to be shared,
        not to be distributed, attorney client privilege, attorney client privileged, keep private,
        tlp red, tlp amber, tlp amber strict, noshare, no share, nopublish, no publish, donotshare,
        vertraulich, vertrauliches, streng geheim, nur intern, nur für den internen gebrauch,
        nur zum internen gebrauch, nur für den dienstgebrauch, nicht weitergeben, nicht teilen,
        nicht weiterleiten, nicht zur weitergabe,
        vertrauliche, nicht veröffentlichen, verschlusssache,
        confidentiel, confidentielle, confidentiels, confidentielles, ne pas diffuser, ne pas partager,
        usage interne,
        diffusion restreinte, confidencial, confidenciales, confidenciais, no compartir, no distribuir,
        no difundir, uso interno, não compartilhar, não partilhar, não divulgar, sigiloso,
        confidenziale, riservato, non condividere, non divulgare, vertrouwelijk, niet delen, intern gebruik,
        konfidentiellt, konfidentiell, konfidensielt, fortroligt, fortrolig, luottamuksellinen,
        poufne, důvěrné, bizalmas, gizli, gizlidir, εμπιστευτικό,
        конфиденциально, конфиденциальное, конфиденциальная, конфиденциальный, конфиденциальным,
        секретно, для служебного пользования, не распространять,
        конфіденційно, таємно, سري, سري للغاية, محرمانه, סודי, חסוי, गोपनीय, গোপনীয়, ลับ, ลับมาก, ความลับ,
        rahasia, tuyệt mật, 机密, 機密, 绝密, 絕密, 保密, 机密文件, 機密文件, 内部资料, 內部資料, 请勿外传,
        請勿外傳, 禁止外传, 仅供内部使用, 僅供內部使用, 社外秘, 部外秘, 極秘, 取扱注意, 転送禁止,
        기밀, 대외비, 극비, 공유 금지""",
    Force.LIKELY: """private, privat, privates, privé, privée, privés, privado, privada, privados, privato,
        privata, prywatne, soukromé, privát, yksityinen, özel, ιδιωτικό, приватное, приватно, приватне,
        خاص, خصوصی, פרטי, निजी, ส่วนตัว, pribadi, riêng tư, 私密, 私人, 不公开, 不公開, 非公開, プライベート,
        비공개, not public, not shared, unshared""",
    Force.AMBIGUOUS: """secret, secrets, personal, sensitive, restricted, classified, privileged, proprietary,
        internal, nda, pii, embargoed, unpublished, unlisted, noexport, draft, drafts,
        geheim, persönlich, persoenlich, persönliches, intern, entwurf, entwürfe, personnel, perso, brouillon,
        brouillons, secreto, secretos, borrador, borradores, pessoal, rascunho, segreto, personale, bozza,
        personales, personnels, personnelles, personali, pessoais,
        persoonlijk, personligt, personlig, hemligt, osobiste, tajne, osobní, kişisel, личное, личные,
        черновик, απόρρητο, особисте, شخصي, אישי, bí mật, cá nhân,
        秘密, 个人, 個人, 草稿, 下書き, 비밀, 개인, 초안""",
}
_LABELS = {
    plain(name): Label(name.strip(), force) for force, names in _LISTED.items() for name in names.split(",")
}
_LONGEST = max(phrase.count(" ") for phrase in _LABELS) + 1
# A text with none of these words has no label. Each is the longest word of one, and so seldom a common word.
TELLING_WORDS = frozenset(max(reversed(phrase.split()), key=len) for phrase in _LABELS)
# What may stand beside a label and leave it one: "Strictly private and confidential", "My private notes".
_PADDING = plain_set(
    """strictly, highly, very, company, commercial, commercially, business, and, for, only, please, my, your,
    this, it, is, keep, note, notes, document, documents, docs, file, files, folder, stuff, page, memo, info,
    information, material, externally, publicly, or, copy, warning, important, caution, danger, notice,
    streng, und, bitte, notizen, dokument, dokumente, strictement, et, à, uniquement, estrictamente,
    estritamente, y, e, solo, para, de, notas, documento, documentos, strettamente, ad, strikt, en,
    строго, совершенно, ściśle, dieses, diese, ist, informationen, ce, cette, est, informations, este, esta,
    es, información, informação, questo, informazioni, dit, этот, документ, является, информация, заметки,
    노트, 문서"""
)
# The same, in scripts that put no space between words.
_JOINED_PADDING = re.compile(
    "^(?:{})|(?:{})$".format(
        "|".join(plain_set("本文件为, 本文档为, 本文件為, 我的, この文書は, この資料は, 本資料は")),
        "|".join(plain_set("文件, 文档, 笔记, 筆記, 资料, 資料, 信息, 情報, 文書, メモ, ノート, 用, です")),
    )
)
_VERSION = re.compile(r"v?\d+")


def labels_in(words: list[str]) -> list[Label]:
    """The labels that the words consist of. Any other word makes them prose, which has none."""
    found, start = [], 0
    while start < len(words):
        for end in range(min(len(words), start + _LONGEST), start, -1):
            phrase = " ".join(words[start:end])
            if label := _LABELS.get(phrase) or _LABELS.get(_JOINED_PADDING.sub("", phrase)):
                found.append(label)
                break
        else:
            if words[start] not in _PADDING and not _VERSION.fullmatch(words[start]):
                return []
        start = end
    return found


_YES = plain_set("true, yes, y, on, 1, t, ja, wahr, vrai, oui, sí, sim, да, 是, はい")
_NO = plain_set(
    "false, no, n, off, 0, nil, none, never, nein, falsch, faux, falso, non, não, nee, нет, 否, いいえ"
)
_SYMBOLS = str.maketrans(
    dict.fromkeys("✅✔✓☑", " yes ") | dict.fromkeys("❌✖✗🚫⛔", " no ") | dict.fromkeys("🔒🔐", " private ")
)
_EMPTY = plain_set(", null")
_OPEN = plain_set(
    """public, open, all, everyone, anyone, world, visible, shared, published, external, free, low, normal,
    general, unrestricted, unclassified, non sensitive, not sensitive, non business, white, clear, green,
    öffentlich, publique, público, pubblico, 公开, 公開, 공개"""
)
_CLOSED = plain_set("hidden, me, only me, self, owner, nobody, high, red, amber, closed, team, members")
# Beside these, any label is a key that holds when true: `private`, `draft`, `vertraulich`.
_HOLD_IF_TRUE = plain_set("hidden, protected, encrypted, embargo, exclude from publish")
_HOLD_IF_FALSE = plain_set(
    """publish, published, public, share, shared, sharing, shareable, sharable, visible, öffentlich,
    veröffentlichen, veröffentlicht, teilen, publier, publié, partager, publicar, publicado, público,
    compartir, compartilhar, pubblica, pubblicato, condividi, publiceren, delen, публиковать, опубликовано,
    公开, 公開, 发布, 發布, 分享, 共有, 공개, 공유"""
)
# Whatever these say holds the note, unless it is known to be open.
_AUDIENCE_KEYS = plain_set(
    """visibility, sensitivity, sensitivity label, confidentiality, privacy, access, classification, tlp,
    sichtbarkeit, vertraulichkeit, visibilité, confidentialité, visibilidad, confidencialidad, visibilidade,
    confidencialidade, visibilità, riservatezza, zichtbaarheid, видимость, конфиденциальность, 可见性, 密级,
    公開範囲, 공개 범위"""
)
# These have other uses too, and hold only when they give a label.
_STATUS_KEYS = plain_set(
    """status, state, audience, distribution, security, permission, permissions, scope, label, labels,
    category, categories, type, marking, clearance, publish status, statut,
    estado, stato, статус, 状态, 状態, 상태"""
)
_KEY_PADDING = plain_set(
    "is, dg, level, data, note, page, post, doc, document, x, enabled, value, allow, externally, with, ai"
)
_TAG_KEYS = plain_set(
    """tags, tag, filetags, keywords, schlagwörter, étiquettes, mots clés, etiquetas, etichette, теги, 标签,
    標籤, タグ, 태그"""
)
_KEY_WORDS = _HOLD_IF_TRUE | _HOLD_IF_FALSE | _AUDIENCE_KEYS
_TELLING = TELLING_WORDS | _KEY_WORDS | {f"is{word}" for word in TELLING_WORDS | _KEY_WORDS}
# As a folder these name a department or a part of a program.
_ORDINARY_FOLDERS = {"internal", "intern", "nda", "proprietary"}
# After "Private", these make it a folder's subject.
_SUBJECTS = plain_set(
    """equity, sector, law, banking, markets, credit, cloud, network, networks, key, keys, api, beta, preview,
    school, schools, lessons, events, label, practice"""
)

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_INLINE_TAG = re.compile(
    r"(?<![^\s,;(*_~=>%、。，])(?<!\]\()[#＃](?:\[\[([^\[\]\n]{1,80})\]\]|([^\s#,;]{1,80}))"
)
_URL_OR_CODE = re.compile(r"`[^`\n]*`|://\S*")
_PROPERTY_LINE = re.compile(r"[\W_]{0,12}(\w[\w .-]{0,40}?)[\"'*_ ]{0,4}[:=：|](.{1,60})")
_INLINE_FIELD = re.compile(r"[\[(]([\w -]{1,40}::[^\[\]()]{1,60})[\])]")
_SPACED_OUT = re.compile(r"\b(?:[A-Z] ){4,}[A-Z]\b")
_BETWEEN_PARTS = re.compile(r"\s-+\s|--|[.!:;,|/()\[\]{}–—·•。，、：！（）【】]")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s|\|)")
_DECORATION = re.compile(r"</?[a-zA-Z][^<>]{0,200}>|\[!\w+\]|^:::\w+|:[a-z_]+:")
_DECLARATION = re.compile(
    r"(?:the contents? of )?(?:this|these|the following)"
    r" (?:document|note|page|file|memo|report|message|e ?mail|information)s?"
    r" (?:is|are|contains?) (?:strictly |highly )?(?:private and |proprietary and |privileged and )?"
    r"(confidential|private(?= and |$)|(?<=for )internal use only|for internal use only)"
    r"|(?:(?:please )?(?:do not|don t) (?:share|distribute|forward|circulate)"
    r"|not for (?:sharing|distribution))"
    r" (?:this (?:\w+ )?)?(?:outside|beyond|externally|without|with)\b"
)
# A banner stands within this many lines of the top or the bottom.
_EDGE_LINES = 3
_MAX_LABEL_LENGTH = 200


class _Place(Enum):
    EDGE = auto()
    MIDDLE = auto()


def marks_in_properties(properties: Iterable[tuple[str, str]]) -> tuple[Finding, ...]:
    """Each item of a list is a pair of its own. A value that cannot be read holds the note."""
    return _findings(reason for key, value in properties for reason in _property_reasons(key, value))


def marks_in_tags(tags: Iterable[str]) -> tuple[Finding, ...]:
    return tuple(dict.fromkeys(mark for tag in tags for mark in _marks_in_tag(tag)))


# Each search asks this of every tag of each note that it finds.
@lru_cache(maxsize=1024)
def _marks_in_tag(tag: str) -> tuple[Finding, ...]:
    return _findings(_tag_reasons(tag))


def marks_in_folders(folder_names: Iterable[str]) -> tuple[Finding, ...]:
    return _findings(reason for name in folder_names for reason in _folder_reasons(name))


def marks_in_name(stem: str) -> tuple[Finding, ...]:
    """Of a file's name without its ending, or of a title."""
    if stem.isascii() and TELLING_WORDS.isdisjoint(words_of(stem)):
        return ()
    parts = _parts(stem.replace("_", " - "))
    labels = labels_in(words_of(stem)) or [
        label
        for part in parts
        for label in labels_in(words_of(part))
        if label.force is not Force.AMBIGUOUS or part.isupper() or f"({part})" in stem
    ]
    # Without a separator, only capitals or an unmistakable last word set a label apart from the subject.
    words = re.findall(r"[^\W_]+", stem)
    labels += [label for word in words if word.isupper() for label in _clear(labels_in(words_of(word)))]
    labels += _clear(labels_in(words_of(stem)[-1:]))
    return _findings(f'named "{label.name}"' for label in labels[:1])


def marks_in_text(text: str) -> tuple[Finding, ...]:
    """Banners, inline tags, and lines such as `private: true` that stand outside any front matter."""
    text = html.unescape(text).replace("\xa0", " ")
    text = _SPACED_OUT.sub(lambda found: found[0].replace(" ", ""), text)
    if text.isascii() and _TELLING.isdisjoint(words_of(text)):
        return ()
    lines = [line for line in _URL_OR_CODE.sub(" code ", text).splitlines() if any(map(str.isalnum, line))]
    reasons: list[str] = []
    for number, line in enumerate(lines):
        if line.isascii() and _TELLING.isdisjoint(words_of(line)):
            continue
        place = _Place.MIDDLE if _EDGE_LINES <= number < len(lines) - _EDGE_LINES else _Place.EDGE
        reasons += (
            _inline_tag_reasons(line)
            or _stray_property_reasons(line)
            or [reason for field in _INLINE_FIELD.findall(line) for reason in _stray_property_reasons(field)]
            or [f'headed "{label.name.upper()}"' for label in _banner_labels(line, place)[:1]]
        )
    return _findings(reasons)


def marks_in_comments(comments: Iterable[str]) -> tuple[Finding, ...]:
    """`<!-- private -->` marks the note. `<!-- Private: our floor is 40 -->` speaks only of itself."""
    reasons: list[str] = []
    for comment in comments:
        labels = labels_in(words_of(comment))
        reasons += [
            f'marked "{label.name}" in a comment' for label in labels if label.force is not Force.AMBIGUOUS
        ]
        for line in comment.splitlines():
            reasons += _inline_tag_reasons(line) or _stray_property_reasons(line)
    return _findings(reasons)


def _findings(reasons: Iterable[str]) -> tuple[Finding, ...]:
    return tuple(map(on_note, dict.fromkeys(reasons)))


def _clear(labels: Iterable[Label]) -> list[Label]:
    return [label for label in labels if label.force is Force.CLEAR]


def _among(words: list[str]) -> list[Label]:
    return [label for word in words for label in labels_in([word])]


def _parts(text: str) -> list[str]:
    return [part.strip() for part in _BETWEEN_PARTS.split(text) if any(map(str.isalpha, part))]


def _tag_reasons(tag: str) -> Iterator[str]:
    key, _, value = tag.partition("/")
    if plain(key) in _HOLD_IF_FALSE and plain(value) in _NO:
        yield f"tagged #{plain(key)}/false"
    for level in tag.translate(_SYMBOLS).split("/"):
        words = words_of(_CAMEL_HUMP.sub(" ", level))
        for label in (labels_in(words) or _clear(_among(words)))[:1]:
            yield f"tagged #{label.name.replace(' ', '-')}"


def _inline_tag_reasons(line: str) -> list[str]:
    return [reason for tag in _INLINE_TAG.finditer(line) for reason in _tag_reasons(tag[1] or tag[2])]


@lru_cache(maxsize=1024)
def _folder_reasons(name: str) -> tuple[str, ...]:
    words = words_of(_CAMEL_HUMP.sub(" ", name))
    labels = labels_in(words) or [
        label
        for part in _parts(name.replace("_", " - "))
        for label in labels_in(words_of(part))
        if label.force is not Force.AMBIGUOUS
    ]
    forces = (Force.CLEAR, Force.LIKELY) if _SUBJECTS.isdisjoint(words) else (Force.CLEAR,)
    labels += [label for label in _among(words) if label.force in forces]
    names = [label.name for label in labels if label.name not in _ORDINARY_FOLDERS]
    return tuple(f'in a folder named "{name.capitalize()}"' for name in names[:1])


@lru_cache(maxsize=1024)
def _key_name(key: str) -> str:
    """`params.isPrivate` gives private, and `access.level` gives access."""
    for level in reversed(key.split(".")):
        if words := [word for word in words_of(_CAMEL_HUMP.sub(" ", level)) if word not in _KEY_PADDING]:
            name = " ".join(words)
            return name.removeprefix("is") if name.removeprefix("is") in _TELLING else name
    return ""


def _property_reasons(key: str, value: str) -> list[str]:
    name, said = _key_name(key), plain(value.translate(_SYMBOLS))
    if name in _TAG_KEYS:
        return [reason for tag in re.split(r"[,;:#]", value) for reason in _tag_reasons(tag)]
    if reason := _readable_mark(name, said):
        return [reason]
    if said in _EMPTY:
        # Templates leave most keys blank, but nobody adds these two to a note that is for all to read.
        harmless = name not in ("private", "confidential")
    elif _holds_if_true(name):
        harmless = said in _NO
    elif name in _HOLD_IF_FALSE:
        is_date = name.startswith("publish") and re.search(r"\d\d|date", said)
        harmless = said in _YES or said in _OPEN or bool(is_date)
    elif name in _AUDIENCE_KEYS:
        harmless = said in _OPEN or said in _NO or said in _YES or said == "internal"
    else:
        harmless = True
    return [] if harmless else [f"marked with an unclear value of {name}"]


def _holds_if_true(name: str) -> bool:
    return name in _HOLD_IF_TRUE or [plain(label.name) for label in labels_in(name.split())] == [name]


def _readable_mark(name: str, said: str) -> str | None:
    """It quotes only words that we know, since any other value may be a secret."""
    if said in _YES and (_holds_if_true(name) or name in ("sensitivity", "confidentiality", "privacy")):
        return f"marked {name}: true"
    if said in _NO and (name in _HOLD_IF_FALSE or name in ("visibility", "access")):
        return f"marked {name}: false"
    if name == "classification" and said == "internal":
        return None
    if name in _AUDIENCE_KEYS or name in _HOLD_IF_FALSE or name in _STATUS_KEYS:
        if said in _CLOSED and name not in _STATUS_KEYS:
            return f"marked {name}: {said}"
        for label in labels_in(said.split()):
            if label.force is not Force.AMBIGUOUS or name not in ("type", "scope"):
                return f"marked {name}: {label.name}"
    return None


def _stray_property_reasons(line: str) -> list[str]:
    """In prose only a readable value counts: "Access: by the side door" is no mark."""
    match = _PROPERTY_LINE.fullmatch(line.strip())
    if not match:
        return []
    name = _key_name(match[1])
    if name in _TAG_KEYS:
        return _property_reasons(name, match[2])
    if name in _STATUS_KEYS and name not in ("status", "distribution"):
        return []
    # "Private: yes, until May".
    value = match[2].partition(",")[0] if _holds_if_true(name) else match[2]
    reason = _readable_mark(name, plain(value))
    return [reason] if reason else []


def _banner_labels(line: str, place: _Place) -> list[Label]:
    line = _DECORATION.sub(
        lambda found: found[0] if found[0][0] == "[" else " ", line[: 4 * _MAX_LABEL_LENGTH]
    )
    if declared := _DECLARATION.match(plain(line)):
        return labels_in(words_of(declared[1] or "do not share"))
    parts = [part for part in _parts(line) if plain(part) not in ("note", "warning", "important", "info")]
    if not parts or plain(parts[-1]) in _NO:
        return []
    is_item = bool(_LIST_ITEM.match(line))
    if whole := labels_in(words_of(" ".join(parts))):
        if line.isupper() or len(whole) > 1:
            return whole
        if place is _Place.EDGE and not is_item:
            is_section = line.startswith("##")
            return [label for label in whole if label.force is not Force.AMBIGUOUS or not is_section]
        return _clear(whole) or [label for label in whole if label.force is Force.LIKELY and not is_item]
    # A label beside other words: "CONFIDENTIAL: pay review", "Pay review (confidential)".
    found = _clear(labels_in(words_of(opening))) if (opening := parts[0].split()[0]).isupper() else []
    # A company's own: "Acme Confidential".
    if place is _Place.EDGE and not is_item and len(words := line.split()) <= 4 and line.istitle():
        found += _clear(labels_in(words_of(words[-1])))
    for part in parts if len(line) <= _MAX_LABEL_LENGTH else parts[:1]:
        for label in labels_in(words_of(part)):
            shouted = part.isupper() and (label.force is Force.CLEAR or label.name not in ("nda", "pii"))
            is_aside = f"({part})" in line or f"[{part}]" in line
            in_heading = line.startswith("#") and is_aside and label.force is not Force.AMBIGUOUS
            at_edge = place is _Place.EDGE and (shouted or label.force is Force.CLEAR)
            if in_heading or at_edge or (shouted and label.force is Force.CLEAR):
                found.append(label)
    return found
