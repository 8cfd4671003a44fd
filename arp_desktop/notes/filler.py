"""Words that say little about a question or a text."""
# ruff: noqa: SIM905

import re

# About a sixth of English prose. Words that other languages use too, such as "in" and "was", are left out.
PLAINLY_ENGLISH = frozenset(
    """about and any been could does from how if it its our should than that the their them there these they
    this were what when where which who with would you your""".split()
)
_OTHER_ENGLISH = """a all am an anything are as at be but by can d did do for had has have i in is know ll m
    me my of on or please re s so t tell to us ve was we whom why will"""
# Notes seldom ask, so these would pass for rare and telling. Those that are also common names or English
# words, such as "kim" and "come", are left out.
_ASKING = """wer wem wessen wie wieso wann wo woher wohin warum weshalb welche welcher welches welchen
    welchem viel viele wat waar wanneer waarom welk welke hoeveel vad vem hur varför vilken vilket vilka
    qui que quoi où quand pourquoi combien quel quelle quels quelles qué quién quiénes cuál cuáles cuándo
    dónde cómo cuánto cuánta cuántos cuántas quem qual quais quando onde quanto quanta quantos quantas
    quale quali quanti quante perché kto gdzie kiedy dlaczego jaki jaka jakie hangi nedir nerede kaç nasıl
    кто что где когда почему как сколько какой какая какое какие каких какую каком
    ما ماذا متى أين كيف لماذا كم هل
    क्या कौन कब कहाँ कहां कैसे क्यों किस कितना कितनी कितने gì nào đâu"""
FILLER = PLAINLY_ENGLISH.union(_OTHER_ENGLISH.split(), _ASKING.split())
UNSPACED_FILLER = re.compile(
    "为什么|為什麼|什么|什麼|多少|怎么|怎麼|哪|谁|誰|"
    "อะไร|ใคร|ที่ไหน|เมื่อไหร่|เมื่อใด|เท่าไหร่|เท่าไร|เท่าใด|อย่างไร|ทำไม"
)
