import pytest

from arp_desktop.notes.document import Kind, without_held
from arp_desktop.notes.secrets import find_secrets

PAY = """\
Marta earns 61,000 EUR.
Hiring: Sam earns 180k
Marta Silva currently makes $140k a year.
[[Marta Silva]] is paid £450 a day.
Marta’s base salary is now €61.000.
Her salary went up to 61000.
My salary is $95,000.
The salary for Marta is 61,000.
We offered Marta 72k.
We pay Marta $60 an hour.
Marta got a raise to 72,000.
Marta received a $5,000 bonus.
Marta: salary 61k, starts in May
Marta is on £52,000.
Marta's on 84k now.
marta earns 84k
Marta is now on £84k.
Marta asked for $128,000 a year.
Offer for McKay: 92,000 EUR
We're paying Marta $140k.
Marta takes home €4,200 a month.
Marta will get 88k from January.
Marta's base is 130k.
Raised Marta to 95k.
Marta accepted 92k.
- marta accepted 92k
Marta has accepted our offer of £92,500 and starts in May.
Marta (backend) countered with $130k plus equity.
She turned down 88.000 €.
Tom signed at 105K.
Tom agreed to 70k for the role.
Tom wants at least 120k, so no deal unless we add equity.
Tom is looking for EUR 95,000.
Tom starts on £48k.
Tom goes from 80k to 90k with the promotion.
Marta verbally accepted £92k
Marta: signed at 92k
We agreed 92k with Marta.
Tom's package: 140k
Tom joins on 1 May at 75k.
Tom won't move for less than 110k.
we offered Tom £85,000
Offered Tom 85k for the first year.
We offered Tom 85k for moving, which is within budget.
Marta accepted 92k, done deal.
bumped Lee to 140k
Moved Lee up from 120k to 140k.
We brought Lee in at $150,000.
Marta verdient 61.000 Euro.
Das Gehalt von Marta beträgt 61.000 €.
Marta gagne 61 000 € par an.
El sueldo de Marta es de 3.200 euros.
Марта зарабатывает 200 000 рублей.
田中さんの年収は600万円です。
王伟的月薪是25000元。"""
HEALTH = """\
Marta was diagnosed with lupus in May.
Marta has breast cancer.
Tom is on sick leave until June.
Tom is off with depression.
Marta told me she is pregnant.
Tom's chemotherapy starts on Monday.
I was diagnosed with ADHD.
My dad had a stroke.
Tom is recovering from knee surgery.
Tom's wife has Lyme disease.
Marta has been off work with anxiety.
Tom is taking time off for depression.
Tom fell and is in hospital.
Marta ist schwanger.
Tom est en arrêt maladie.
Marta tiene cáncer.
田中さんはうつ病で休んでいます。"""
PHONE = """\
Her mobile is +44 7700 900123.
Marta's number is (415) 555-0134.
Call Marta on 07700 900123.
Marta, cell: 415-555-0134
Home phone: 020 7946 0958
Marta: +44 7700 900123
- Marta: 07700 900123
Handy: 0171 2345678
Son portable : 06 12 34 56 78
手机：138 0013 8000"""


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        *((line, "a person's pay") for line in PAY.split("\n")),
        *((line, "a person's health") for line in HEALTH.split("\n")),
        *((line, "a private phone number") for line in PHONE.split("\n")),
    ],
)
def test_a_particular_persons_matter_is_held(line, reason):
    text = f"The form is done.\n\n{line}\n\nNext week: tests."
    [finding] = find_secrets(text)
    assert (finding.kind, finding.reason) == (Kind.PERSONAL, reason)
    assert without_held(text, [finding]) == "The form is done.\n\nNext week: tests."


@pytest.mark.parametrize(
    "text",
    [
        "## Salaries\n\n- Marta: 61,000\n- Tom Berg - 58,000",
        "Salaries:\nMarta 61,000\nTom 58,000",
        "| Name | Role | Salary |\n|--|--|--|\n| Marta | Engineer | 61,000 |\n| Tom | Lead | 58,000 |",
        "| Team member | Salary (EUR) |\n|--|--|\n| Marta | 61,000 |",
        "name\tsalary\nMarta Silva\t61,000",
        "| | Salary |\n|--|--|\n| Marta | 61,000 |",
        "Name: Marta\nRole: Engineer\nSalary: 61,000",
        "Marta Silva\nearns 61,000 a year.",
        "## Sales\n\n- Marta accepted 61,000 and starts in May",
        "## Hiring\n\n- Closed Marta at 61,000",
        "## Sales team\n\n- Marta accepted 61,000",
        "- The Globex deal closed\n- Marta accepted 61,000",
    ],
)
def test_pay_is_held_in_lists_tables_and_records(text):
    assert ",000" not in without_held(text, find_secrets(text))


@pytest.mark.parametrize(
    "text",
    [
        "A senior engineer earns $150,000.",
        "Everyone gets a $1,000 bonus each year.",
        "The minimum salary is $73,500.",
        "Salary for Senior Engineers starts at 90,000.",
        "## Salaries\n\n- Junior Designer: 50,000\n- Level 2: 60,000",
        "| Level | Salary |\n|--|--|\n| Senior | 90,000 |",
        "| Name | Price |\n|--|--|\n| Teapot | $1,200 |",
        "## Salary bands\n\n- London: £60,000\n- Berlin: €58,000",
        "Invoice: 0123 456789",
        "Signing bonus: $5,000",
        "Acme makes $4 million a year.",
        "Acme raised $500k from angels.",
        "The user base is 130k.",
        "Globex accepted 92k for the renewal.",
        "Globex signed at $120k ARR.",
        "Globex Ltd agreed to £85,000.",
        "We offered Globex a 20k discount.",
        "We offered Globex $72,000 for their servers.",
        "## Sales pipeline\n\n- Globex countered with 80k",
        "Marta wants 50k for the campaign.",
        "Marta expects 20k visitors.",
        "Deal: Globex accepted 92k",
        "Revenue went from 80k to 90k.",
        "Tickets start at $12,500.",
        "Moved Redis to 64k connections.",
        "The customer accepted 92k.",
        "Senior engineers start at 90k.",
        "Enterprise starts at $25,000.",
        "Globex will pay for the lenses and £60 toward frames.",
        "Besides taking sick leave, you can work from home.",
        "Call Globex contact centre on 0344 496 0000.",
        "We are paying $140k for hosting.",
        "Marta will get 40 chairs.",
        "Marta paid 40 EUR for lunch.",
        "Marta's salary review is in March 2026.",
        "Employees who are pregnant get 16 weeks of leave.",
        "If you are on sick leave, tell your manager.",
        "Insurance covers cancer treatment and therapy.",
        "Marta is leading the cancer research project.",
        "Tom diagnosed the outage.",
        "Call Support on +1 415 555 0100.",
        "Office phone: 020 7946 0000",
        "Marta's order number is 12345678.",
        "The mobile app ships 2026-03-01.",
    ],
)
def test_policies_prices_and_shared_numbers_pass(text):
    assert find_secrets(text) == ()
