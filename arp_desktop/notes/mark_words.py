"""The words with which people keep a note to themselves, and how they are compared."""

import re
import unicodedata
from enum import Enum, auto
from typing import NamedTuple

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
