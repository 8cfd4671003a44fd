import unicodedata

import pytest

from arp_desktop.notes.words import is_english, question_terms, terms


def finds(question, text):
    indexed = set(terms(text, english=is_english(text)).split())
    return any(indexed.intersection(forms) for forms in question_terms(question))


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("hired", "We are hiring for the lab."),
        ("policies", "Travel policy"),
        ("cafe", "The CAFÉ is on the corner."),
        ("naïve", unicodedata.normalize("NFD", "naïve")),
        ("office", "The o\ufb03ce is shut."),
        ("Urlaub", "Ur\xadlaub"),
        ("Haus", "Die Häuser stehen leer."),
        ("Straße", "STRASSE"),
        ("Krankenkasse", "Der Krankenkassenbeitrag steigt."),
        ("Reisekosten", "Was steht an in der Reisekostenabrechnung?"),
        ("Lehrerin", "Alle Lehrerinnen kommen."),
        ("cheval", "Les chevaux dorment."),
        ("équipe", "Voici l'équipe."),
        ("pagar", "Ya pagamos la factura."),
        ("reunião", "As reuniões acabaram."),
        ("libro", "Ho comprato tre libri."),
        ("boek", "De boeken zijn er."),
        ("bil", "Bilarna står ute."),
        ("kitap", "Kitapları getirdim."),
        ("talo", "Asun talossa."),
        ("faktura", "Nie mamy faktury."),
        ("umowa", "Podpisaliśmy umowę."),
        ("Łódź", "Lodz"),
        ("договор", "Мы работаем по договору."),
        ("новая", "Купили новый стол."),
        ("книга", "The title of it is on the list as it was in 1990: книги"),
        ("λογαριασμός", "Οι λογαριασμοί πληρώθηκαν."),
        ("كتاب", "قرأت الْكِتَاب"),
        ("תקציב", "אישרנו את התקציב"),
        ("किताब", "किताबें मेज़ पर हैं"),
        ("狗", "邻居的狗很安静。"),
        ("合同什么时候签", "我们周五签合同。"),
        ("多少", "多少人来"),
        ("API", "这个API很慢"),
        ("会議", "明日の会議は十時です。"),
        ("ｶﾒﾗ", "新しいカメラを買った"),
        ("예산", "예산을 승인했습니다."),
        ("집", "집에 갑니다."),
        ("ยา", "ฉันซื้อยาแล้ว"),
        ("ปี", "ปีหน้าจะย้ายบ้าน"),
        ("សាលា", "ខ្ញុំទៅសាលារៀន"),
        ("ເຂົ້າ", "ຂ້ອຍກິນເຂົ້າແລ້ວ"),
        ("ကျောင်း", "ကျွန်တော်ကျောင်းသွားမယ်"),
    ],
)
def test_a_word_finds_its_other_forms(question, text):
    assert finds(question, text)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("contract", "Control"),
        ("secret", "The secretary is on the phone."),
        ("plane", "What is the plant for?"),
        ("INV1234567", "INV1234568"),
        ("What is the budget?", "What is the time?"),
        ("Wann kommt Anna?", "Wann ist Mittag?"),
        ("预算是多少", "多少人来"),
        ("预算", "我会计算。"),
        ("カメラ", "ラジオ"),
    ],
)
def test_a_word_does_not_find_one_that_only_looks_like_it(question, text):
    assert not finds(question, text)
