"""A particular person's pay, health or private number. Each needs the matter and a person tied to it.

The patterns stay uncompiled until a note needs them: compiling them all takes a tenth of a second.
"""

import re
from collections.abc import Callable

from arp_desktop.notes.document import Kind
from arp_desktop.notes.secrets.rule import Rule, Span, any_of

# Capitalised words that name nobody in particular.
_NOBODY = any_of(
    r"""the a an this that these those it its we our you your they their each every any all no one who what
    which there here if when while after before and but or so for in on at to of with per as not how also
    beyond besides despite during since until unless although though because without within upon once whilst
    whether instead unlike from by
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
    toronto singapore europe germany spain canada general internet"""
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


_CURRENCY = any_of(
    r"""[$€£¥₹₽₩] eur\w* usd gbp chf cad aud sek nok dkk pln inr dollars? pounds? reais руб\w* 元 円 원 万"""
)
_AMOUNT = (
    rf"(?:{_CURRENCY} ?\d[\d,.]*+"
    rf"|(?<![\w.,])(?:\d[\d,.]*+ ?(?:{_CURRENCY}|[kK]\b|LPA|lakh|/h|an hour|per hour)"
    # A bare number, unless it may be a year.
    r"|\d{1,3}(?:[,.' ]\d{3})++|(?!19\d\d\b|20[1-4]\d\b)\d{4,7}\b))"
    r"(?! ?(?i:[mb]n?\b|[mb]illi|points|users|miles|stars))"
)
_PAY = any_of(
    r"""salar(?:y|ies) \bwages?\b compensation \bcomp\b \bbonus \braise\b \bpay\b payroll severance income
    (?:day|daily|hourly)~rate \bbase: \bbase~is\b \bote\b \bctc\b gehalt gehälter \blohn
    salaires? rémunération salarios? sueldos? salários? stipendio salaris зарплат[аы] оклад"""
)
_EARNS = any_of(
    r"""\bearn(?:s|ed|ing)?\b \b(?:is|was|am|be|being|gets?)~paid\b verdien(?:t|e|te)\b \bgagne\b \bgana\b
    \bcobra\b \bganha\b guadagna зарабатывает получает \b(?:takes?|brings?)~home\b"""
)
# These speak of pay only with a period or a salary-sized round sum.
_GETS = any_of(
    r"""\bmak(?:es?|ing)\b \bgets\b (?:\bis|'s)~(?:now~)?on\b \bbump(?:ed)?\b \bhired\b bekommt \btouche\b
    \bpaying\b \bwill~get\b"""
)
# These may also speak of a sale.
_OFFERS = any_of(r"\boffer(?:ed|ing)?\b \bpromised\b \bask(?:s|ed|ing)~for\b")
# And these of any number, so only a sum like a year's pay counts.
_BARGAINS = any_of(
    r"""\baccept(?:s|ed)?\b \bagree[sd]\b \bsettled\b \bsign(?:s|ed)\b \bcounter(?:s|ed)\b \bwant(?:s|ed)\b
    \bask(?:s|ed|ing)\b \bexpect(?:s|ing)\b \bdeclined\b \brejected\b \bturned~down\b \bnegotiated\b
    \bsaid~(?:yes|no)\b \bstarts\b \bjoin(?:s|ed|ing)\b \bpromoted\b \b(?:looking|holding~out)~for\b
    \bwon't~(?:move|take|sign|join)\b"""
)
_SETS_PAY = any_of(
    r"""\bbump(?:ed|ing)?\b \bmov(?:e|ed|ing)\b \bbr(?:ing|ought)\b \bupped\b \bpromoted\b \bsigned\b
    \bmatched\b \bhir(?:e|ing)\b"""
)
# Revenue and traffic do these too, so the sentence or its heading must speak of a job.
_CHANGES = any_of(r"\b(?:goes|going|went|moves)\b \btook\b \btake\b \bis~at\b \bgot\b \bclosed\b \bput\b")
_TERMS = any_of(r"\boffer\b \bpackage\b \bcounter\b")
_YEARS_PAY = rf"~?(?:{_CURRENCY} ?)?[1-9]\d\d?(?:(?:[.,]\d)?[kK]|[,. ]?\d[05]0)\b"
_AFTER_PAY = any_of(
    """and but plus with base gross a per as at from after for to so which instead starting effective in on
    today yesterday last next this now"""
)
_ENDS_AS_PAY = rf"(?: ?{_CURRENCY})?(?: ?[^\w\s]|\s*$| {_AFTER_PAY}\b)"
_BEFORE_SUM = any_of(
    """to at on for from with of up our the an? offer counter(?:~offer)? revised final about around least less
    than under"""
)
_OF_A_JOB = any_of(
    """roles? job position salary base equity ote starts joins candidates? hir(?:e[sd]?|ing)
    recruit(?:ing|ment) promotions? relocation raises"""
)
_OF_A_SALE = any_of(
    """arr mrr acv licen[cs]es? renewals? seats subscriptions? invoices? discounts? sponsorship customers?
    inc ltd llc gmbh plc corp(?:oration)?"""
)
_SALES_HEADING = any_of(r"sales pipeline deals? clients? accounts vendors? suppliers? investors? Q\d and &")
# As in "50k for the campaign" and "a 20k budget".
_SUM_FOR_SOMETHING = (
    r"\d[kK]? (?:for (?:the|their|our|its|an?) (?!(?:first |next )?year)"
    r"|(?:(?:in|of) )?(?:budget|deal|order|pilot|funding|credit|worth|off)\b)"
)
_LIKE_PAY = (
    r"(?i)(?:\ban?|per|/|im|pro|par) ?(?:year|yr|annum|month|hour|hr|jahr|monat|an|mois)\b"
    r"|\d\d(?:k|[,. ]\d00)\b|brut"
)
_EAST_ASIAN_PAY = any_of("工资 工資 薪水 年薪 月薪 薪资 給料 給与 年収 月給 연봉 월급 급여")
_HELPERS = any_of(
    r"""is was am 's 'm has had have been being will be would gets got now currently still only just already
    also recently said says she he that a an the hat ist wurde est está tiene tem ha è heeft"""
)
_SUBJECT = rf"{PERSON}(?: \([^()]{{1,30}}\)|, [^,]{{1,30}},)?(?: ?{_HELPERS}){{0,4}} ?"

_CONDITION = any_of(
    r"""cancer tumou?r leuka?emia lymphoma chemo(?:therapy)? radiotherapy diabet(?:es|ic) depress(?:ion|ed)
    anxiety bipolar schizophreni[ac] \badhd\b autis(?:m|tic) \bptsd\b \bocd\b \bhiv\b hepatitis
    epilep(?:sy|tic) asthma dementia alzheimer parkinson multiple~sclerosis (?-i:\bMS\b) crohn arthritis
    migraines? covid pneumonia burn~out burn(?:ed|t)~out panic~attacks? heart~(?:attack|condition|disease)
    \ba~stroke miscarri(?:age|ed) pregnan(?:t|cy) \bivf\b abortion surgery \brehab\b \btherapy psychiatrist
    therapist antidepressants? sertraline prozac insulin dialysis medication eating~disorder anorexia
    alcoholi(?:c|sm) addiction biopsy (?:sick|medical|stress)~leave off~sick mental~health hospitali[sz]ed
    in~(?:the~)?hospital diagnos(?:ed|is) \b(?:[a-z]+\s)?(?:disease|disorder|syndrome)\b krebs schwanger
    krankgeschrieben diagnostiziert enceinte dépression diabète arrêt~maladie cáncer embarazada depresión
    baja~médica câncer grávida depressão cancro incinta diabete kanker zwanger беременна депресси[яи] диабет
    больничном онколог allergic expecting~a~baby"""
)
_HAS = any_of(
    r"""is was am 's 'm has had have having been being will be got gets needs takes taking started starts
    starting goes going went sees seeing suffer(?:s|ed|ing) struggl(?:es|ing) recovering undergoing underwent
    treated treatment tested positive living lives battling dealing out off away back signed told me us said
    says mentioned she he that hat ist leidet wurde est souffre tiene está sufre padece tem ha è soffre
    heeft"""
)
_BETWEEN = any_of(
    r"""a an the work through with from for on in of to due because her his my now still currently also just
    recently again severe chronic clinical mild bad type stage \d+ weeks months breast lung skin prostate time
    off leave brain knee hip heart long seit wegen mit einen? un une en de d' du con com di"""
)
_EAST_ASIAN_CONDITION = any_of(
    "癌症? 抑郁症 憂鬱症 糖尿病 怀孕 懷孕 确诊 住院 うつ病 妊娠 入院 と診断 우울증 당뇨 임신 입원 암~진단"
)

_PHONE = (
    # Neither a date nor a toll-free number.
    r"(?<![\w/.-])(?!\d{4}-\d\d-\d\d|\d\d?\.\d\d?\.\d{4}|1?-?8(?:00|88|77|66)\b)"
    r"[+(]{0,2}\d(?:[ ()./-]{0,2}\d){6,14}(?!\w)"
)
_PRIVATE_LINE = any_of(
    r"""\bmobile?\b \bmob\b \bcell(?:phone|ular)?\b whatsapp
    (?:home|private|personal)~(?:phone|number|line|tel) \bhome: emergency~contact \bhandy(?:nummer)?\b
    mobilnummer privatnummer \bprivat\b \bportable\b móvil cellulare telemóvel \bcelular мобильный 手机 手機
    携帯 휴대폰 핸드폰"""
)
_ANY_LINE = any_of(
    r"""phone\b \bnumber\b \btel\b \bcall\b \btext\b \bring\b \breach(?:ed)?\b nummer numéro número telefon
    teléfono телефон"""
)
_NOT_PRIVATE = any_of(
    """office support hotline helpdesk reception company on-call sales work order ticket invoice serial case
    tracking reference account employee part cent(?:re|er) helpline switchboard"""
)

_OF = any_of("of for to with von für de du d' di do da van voor")
_NAME_LABEL = any_of(
    """name employee person who patient candidate member colleague staff engineer contractor hire nom nombre
    nome naam mitarbeiter(?:in)? salarié empleado имя сотрудник"""
)
_NAME_FIELD = rf"\b{_NAME_LABEL}: {NAME}|^: {NAME} \||(?:姓名|氏名|이름): "
_WHICH = any_of("new base annual current private personal")
# These end where the cue begins, or the word that it is a part of.
_OWNER_BEFORE = rf"(?:{WHOSE} (?:[\w-]+ ){{0,2}}|{NAME}(?:: |, | - | \(| )(?:{_WHICH} )?)\w{{0,8}}$"
_GIVEN_BEFORE = (
    rf"(?:{_SUBJECT}(?:{any_of('ask(?:ed|ing|s) for wants accepted receive[sd] negotiated an? une? ein')} )*"
    rf"|{any_of('gave give giving offered')} {NAME} an? )(?:\S*\d\S* |{_WHICH} ){{0,2}}$"
)
_PATIENT_BEFORE = (
    rf"(?:{PERSON}(?: \([^()]{{1,30}}\))?(?: now| still| just| recently|(?: [a-z]+){{1,4}} and)?"
    rf"(?: ?{_HAS}| a(?= (?:une?|d[eu]|d'))|:| -)(?: (?:{_HAS}|{_BETWEEN})){{0,6}} "
    rf"|{WHOSE} (?:{_BETWEEN} ){{0,2}}|\b[Уу] {NAME} |\b(?i:bei) {NAME} wurde (?:\w+ )?)\w{{0,6}}$"
)
# These start where the cue ends.
_OWNER_AFTER = rf"\w{{0,2}}(?: \w+)?(?: {_OF} ?|: | - | (?=[А-Я])){NAME}(?! {CAPITALISED})"
_OBJECT_AFTER = rf" (?:{NAME}|him|her|me)\b"
_AS_A_TOPIC = r" (?:research|awareness|policy|benefit|cover|support|project|team|app\b|[A-Z])"

_RECORD_OPENING = rf"(?m)^[#*\s-]*(?:{_NAME_LABEL}: |1:1 (?:with )?)?{NAME}(?: \(.{{1,30}}\))?:?$"
_ENTRY_OPENING = rf"[\W\d]*?{NAME} ?(?:\([^()]{{1,30}}\))?(?:[:,|\t-]| ?(?=[\d$€£+]))"
_FREQUENT_QUESTION = r"[#*_ -]*Q[:.] .*\?[*_ ]*(?:\n|$)"
_FIRST_PERSON = r"\b(?:I|[Mm]y)\b"
_SENTENCE_END = re.compile(r"(?<!\b[A-Z]r)(?<!\bMs)(?<!\bMrs)(?<!\b[Tt]el)[.!?]\s|。|\n(?![a-z\d$€£+])")


def _rule(
    reason: str, cue: str, holds: Callable[[str, str], object], listed: Callable[[str], bool] | None = None
) -> Rule:
    """`holds` is given the cue's sentence, as the parts before and after the cue."""

    def confirm(text: str, start: int, end: int) -> Span | None:
        before, after = _sentence(text, start, end)
        # A field such as "Salary: 61,000" is about whoever is named above it.
        is_field = after.startswith(":") and re.fullmatch(rf"\W*(?:{_WHICH} )?", before)
        if is_field and re.search(_RECORD_OPENING, text[max(0, start - 300) : start]):
            before = "her "
        if holds is _is_health and _is_anybodys_question(text, start):
            before = re.sub(_FIRST_PERSON, "one", before)
        holding = holds(before.replace("\n", " "), after.replace("\n", " "))
        return (start, end) if holding else None

    return Rule(Kind.PERSONAL, reason, cue, confirm, listed)


def _sentence(text: str, start: int, end: int) -> tuple[str, str]:
    before = _SENTENCE_END.split(text[max(0, start - 120) : start + 1])[-1][:-1]
    return before, _SENTENCE_END.split(text[end : end + 120], maxsplit=1)[0]


def _is_anybodys_question(text: str, position: int) -> object:
    """In a list of frequent questions, "I" is nobody in particular."""
    line = text[max(0, position - 300) : position].rpartition("\n")[2] + text[position : position + 300]
    return re.match(_FREQUENT_QUESTION, line)


def _is_owned(before: str, after: str) -> object:
    return (
        re.search(_OWNER_BEFORE, before)
        or re.match(_OWNER_AFTER, after)
        or re.search(_NAME_FIELD, before + after)
    )


def _is_pay(before: str, after: str) -> object:
    if not re.search(_AMOUNT, f"{before[-14:]} {after[:70]}"):
        return False
    # Whoever "will pay" is not the one who is paid.
    is_given = not before.endswith((" will ", " would ")) and re.search(_GIVEN_BEFORE, before)
    return is_given or _is_owned(before, after) or re.match(_OBJECT_AFTER, after)


def _is_earned(before: str, after: str) -> object:
    return re.match(rf" (?:[^\W\d]+ ){{0,3}}~?{_AMOUNT}", after) and _ends_with_subject(before)


def _ends_with_subject(before: str) -> object:
    # A sentence typed in a hurry may open with a name in lower case.
    opening = before.lstrip(" -*")
    return re.search(f"{_SUBJECT}$", opening[:1].upper() + opening[1:])


def _is_got(before: str, after: str) -> object:
    given = rf"(?: for| to)?{_OBJECT_AFTER}:? (?:[a-z]+ )?{_AMOUNT}"
    return re.search(_LIKE_PAY, after) and (_is_earned(before, after) or re.match(given, after))


def _is_bargained(before: str, after: str) -> object:
    """As in "Priya accepted our offer of 92k", "Omar joins in May at 75k" and "We agreed 92k with Priya"."""
    leading = rf"(?:(?: {_BEFORE_SUM}){{0,5}}|(?: \w{{1,12}}){{1,4}} at)"
    if not (found := re.match(rf"{leading} {_YEARS_PAY}(?={_ENDS_AS_PAY})", after)):
        return None
    subject = re.sub(r"(?::| [a-z]{2,}ly) $", " ", before)
    return _ends_with_subject(subject) or re.match(f" with{_OBJECT_AFTER}", after[found.end() :])


def _is_set(before: str, after: str) -> object:
    """As in "Moved Lee up to 140k"."""
    leading = rf"(?: up| in| on board)?(?: from {_YEARS_PAY})? (?:to|at|on)"
    return re.match(rf"{_OBJECT_AFTER}{leading} {_YEARS_PAY}{_ENDS_AS_PAY}", after)


def _is_changed(before: str, after: str) -> object:
    return _is_bargained(before, after) or _is_set(before, after)


def _is_somebodys_terms(before: str, after: str) -> object:
    """As in "Lee's package: 140k"."""
    return re.search(f"{WHOSE} $", before) and re.match(rf"(?::| is| was) {_YEARS_PAY}{_ENDS_AS_PAY}", after)


def _where(fits: Callable[[str, str], object], rule: Rule) -> Rule:
    """`fits` is given the nearest heading, and the cue's sentence."""

    def confirm(text: str, start: int, end: int) -> Span | None:
        if not (held := rule.confirm(text, start, end)):
            return None
        heading = "".join(re.findall(r"(?m)^#{1,6} .*", text[max(0, start - 1000) : start])[-1:])
        return held if fits(heading, text[start:end].join(_sentence(text, start, end))) else None

    return rule._replace(confirm=confirm)


def _is_of_a_job(heading: str, sentence: str) -> object:
    return re.search(rf"\b{_OF_A_JOB}\b", f"{heading} {sentence}")


def _is_no_sale(heading: str, sentence: str) -> object:
    """A name does not tell a person from a company, so only the words around it let a sum pass."""
    return _is_of_a_job(heading, sentence) or not (
        re.search(rf"\b{_OF_A_SALE}\b|^\W*{_SALES_HEADING}:|{_SUM_FOR_SOMETHING}", sentence)
        or re.fullmatch(rf"#+(?: (?:{_SALES_HEADING}|{_OF_A_SALE}))+", heading)
    )


def _is_raised(before: str, after: str) -> object:
    """As in "Raised Marta to 95k", and not "Acme raised 500k"."""
    return re.match(rf"{_OBJECT_AFTER} (?:from {_AMOUNT} )?to {_AMOUNT}", after)


def _lists_pay(line: str) -> bool:
    return bool(re.search(_AMOUNT, line) and re.match(_ENTRY_OPENING, line))


def _is_health(before: str, after: str) -> object:
    return not re.match(_AS_A_TOPIC, after) and (
        re.search(_PATIENT_BEFORE, before) or re.search(_NAME_FIELD, before + after)
    )


def _is_east_asian_persons(before: str, after: str) -> object:
    return re.search(rf"{EAST_ASIAN_PERSON}.{{0,10}}$", before) or re.search(_NAME_FIELD, before + after)


def _is_east_asian_pay(before: str, after: str) -> object:
    return re.search(r"\d", after[:12]) and _is_east_asian_persons(before, after)


def _has_number_within(distance: int, before: str, after: str) -> bool:
    number = re.search(_PHONE, after[: distance + 20])
    if not number or number.start() > distance:
        return False
    return not re.search(rf"\b{_NOT_PRIVATE}\b", before[-12:] + after[: number.start()])


def _is_private_line(before: str, after: str) -> object:
    return _has_number_within(16, before, after) or _is_persons_line(before, after)


def _is_persons_line(before: str, after: str) -> object:
    return _has_number_within(35, before, after) and (
        _is_owned(before, after)
        or re.match(_OBJECT_AFTER, after)
        or re.search(f"{_SUBJECT}$", before.replace(" can ", " "))
    )


def _is_beside_name(before: str, after: str) -> object:
    """The cue is the number's first digits."""
    is_named = re.fullmatch(rf"\W*(?!{_NOT_PRIVATE}\b){NAME}(?::|,| -| \|)? \(?", before)
    return is_named and re.match(_PHONE, f"00{after}")


RULES = (
    _rule("a person's pay", _PAY, _is_pay, _lists_pay),
    _rule("a person's pay", _EARNS, _is_earned),
    _rule("a person's pay", _GETS, _is_got),
    _where(_is_no_sale, _rule("a person's pay", _OFFERS, _is_got)),
    _where(_is_no_sale, _rule("a person's pay", _BARGAINS, _is_bargained)),
    _where(_is_no_sale, _rule("a person's pay", _SETS_PAY, _is_set)),
    _where(_is_no_sale, _rule("a person's pay", _TERMS, _is_somebodys_terms)),
    _where(_is_of_a_job, _rule("a person's pay", _CHANGES, _is_changed)),
    _rule("a person's pay", r"(?i)\brais(?:ed|ing)\b", _is_raised),
    _rule("a person's pay", _EAST_ASIAN_PAY, _is_east_asian_pay),
    _rule("a person's health", _CONDITION, _is_health),
    _rule("a person's health", _EAST_ASIAN_CONDITION, _is_east_asian_persons),
    _rule("a private phone number", _PRIVATE_LINE, _is_private_line),
    _rule("a private phone number", r"\+\d|\b0[1-9]\d{1,3} ", _is_beside_name),
    _rule("a private phone number", _ANY_LINE, _is_persons_line),
)
