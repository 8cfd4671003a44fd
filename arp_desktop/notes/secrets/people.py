"""Patterns for the ways a text points at a particular person."""

from arp_desktop.notes.secrets.rule import any_of

# Capitalised words that name nobody in particular.
_NOBODY = any_of(
    r"""the a an this that these those it its we our you your they their each every any all no one who what
    which there here if when while after before and but or so for in on at to of with per as not how also
    (?:every|any|some|no)(?:one|body) whoever staff people team company business office support sales help
    helpdesk desk reception hotline hr it legal finance marketing engineering product project service plan
    (?:employee|worker|member|parent|partner|spouse|child|patient|customer|client|user|person|candidate)s?
    (?:engineer|developer|programmer|designer|manager|director|analyst|intern|contractor|teacher|nurse)s?
    (?:scientist|architect|specialist|assistant|associate|consultant|officer|driver|trainee|apprentice)s?
    senior junior lead principal head chief mid entry level grade band tier role title position range base
    annual monthly yearly hourly weekly starting minimum maximum min max average median total gross net new
    current standard basic pro premium enterprise free paid remote typical target budget bonus pay salary
    salaries compensation raise rate offer cost price year month mobile phone cell home main fax
    [a-z]{4,}(?:ing|tion|ment|ance|ity) referral holiday build version model contacts? overview summary
    details notes about info job january february march july september october november december
    (?:mon|tues|wednes|thurs|fri)day today der die das ein eine jeder jede wer man mitarbeiter\w*
    entwickler\w* le la les un une chaque el los las una cada o os um uma il lo ogni de het een каждый
    сотрудник компания starter growth christmas london berlin munich amsterdam dublin madrid lisbon tokyo
    toronto singapore europe germany spain canada"""
)
CAPITALISED = r"(?:Ma?c|[OD]')?[A-ZÀ-ÞĀ-ŽА-ЯЁ][a-zß-ÿā-žа-яё]{1,20}+"
_WORD_OF_NAME = rf"(?!{_NOBODY}\b){CAPITALISED}"
_NO_ARTICLE = "".join(
    rf"(?<!\b(?i:{word}) )" for word in ("a", "an|un", "the|our|ein|der", "each|eine", "every")
)
_FULL_NAME = rf"{_NO_ARTICLE}{_WORD_OF_NAME}(?:[ -]{_WORD_OF_NAME}){{0,2}}"
NAME = rf"(?<![\w-])(?:{_FULL_NAME}|@\w{{2,20}})(?:\]\])?"
_PRONOUN = any_of("i he she ich er sie je j il elle yo él ella eu ele ela lui lei ik hij zij я он она")
_OWN = any_of(
    r"""my his her mein\w* sein\w* ihre? mon ma son sa mi su meu minha seu sua mio mia suo mijn zijn haar
    мо[йя] его е[её]"""
)
_RELATIVE = any_of("mum mom dad mother father wife husband son daughter sister brother partner boss")
PERSON = rf"(?:{NAME}|\b{_PRONOUN}\b|(?:\b{_OWN}|(?<=\w)'s) {_RELATIVE})"
WHOSE = rf"(?:{NAME}'s?|\b{_OWN})"
# Scripts without capitals show a person by a pronoun, an honorific or a common surname.
EAST_ASIAN_PERSON = (
    r"(?:[他她我](?!们)|私[のは]|彼女?[のは]|さん|氏|先生|女士|[님씨]"
    r"|(?:^|[小老,:\s])[王李张張刘劉陈陳杨楊黄赵吴周徐孙김박])"
)
