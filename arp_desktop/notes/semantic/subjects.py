"""Telling a question of general knowledge from one that could be about anybody's notes."""

from collections.abc import Sequence
from statistics import fmean

from arp_desktop.notes.semantic.process import ModelProcess


def _listed(text: str) -> tuple[str, ...]:
    return tuple(map(str.strip, text.split(",")))


# General knowledge and pastimes. Work is left out, since most notes are about it.
_GENERAL = _listed("""
wild animals, mammals, big cats, apes and monkeys, bears, rodents, birds, birds of prey, seabirds, fish,
sea creatures, whales and sharks, reptiles, amphibians, insects, spiders, dinosaurs and fossils,
farm animals, horses, dogs, cats, pets, animal behaviour, trees and forests, flowers, houseplants,
gardening, growing vegetables, fungi, farming and crops, plant biology, cooking recipes, baking, bread,
cakes and desserts, meat dishes, seafood, soups and sauces, fruit, vegetables, dairy and eggs,
pasta and rice, herbs and spices, Asian cuisine, Italian food, sweets, nutrition, wine, beer and spirits,
coffee and tea, kitchen utensils, astronomy, planets, stars and galaxies, the sun and the moon,
space flight, physics, light and optics, electricity and magnetism, forces and motion, heat and temperature,
atoms and particles, chemistry, chemical elements, metals, biology, cells and genes, evolution, microbes,
human anatomy, organs of the body, infectious diseases, scientists and inventors, geometry, algebra,
calculus, arithmetic, geology, rocks and minerals, volcanoes and earthquakes, weather, storms, climate,
oceans, rivers and lakes, mountains, deserts, islands, polar regions, natural wonders,
countries and capitals, world geography, European countries, Asian countries, African countries,
South America, Australia, famous landmarks, tourist attractions, prehistory, ancient Egypt, ancient Greece,
ancient Rome, ancient civilizations, the Middle Ages, kings and queens, empires, wars and battles,
revolutions, explorers, American history, European history, Asian history, presidents, archaeology, weapons,
religion, the Bible, festivals, mythology, fairy tales, philosophy, philosophers, astrology,
magic and superstition, novels and authors, classic literature, poetry, theatre and plays,
fantasy and science fiction, comics and superheroes, cartoons, films and actors, television series,
celebrities, jokes and riddles, foreign languages, grammar, classical music, pop and rock bands,
songs and singers, musical instruments, music theory, dancing, painters and paintings, drawing, sculpture,
architecture of buildings, photography, football, basketball, baseball, cricket, hockey, tennis, golf,
athletics, swimming, cycling, winter sports, water sports, martial arts, motor racing, the Olympics,
sports championships, rules of sports, workouts, board games, chess, card games, video games, puzzles, toys,
gambling, fishing, hunting, camping and hiking, sailing, knitting and sewing, woodworking, handicrafts,
pottery and glass, fabrics, house cleaning, laundry and stains, plumbing, home repairs,
household appliances, hand tools, fashion, hair and cosmetics, jewellery, car repair, engines,
bicycles and motorcycles, aircraft, trains, ships and boats, machines and inventions, coins and currencies
""")
# What may be asked about any subject, and so names none.
_ASKING = _listed("""
information, details, news, rumours, opinions, complaints, summary, status, explanation, mention, remember,
find out, question, advice, gossip, story, the scoop, the gist, the latest, thoughts, decision, plan,
problem, reason, result, deadline, schedule, cost, responsibility, rules, progress, changes, importance,
tell me, wonder, somebody, interesting
""")
# A logistic regression on model-labelled questions gave these weights, in `lies_in_each`.
_FOR_SUBJECT, _FOR_ASKING, _ENOUGH = 1.7, 7, 0.48


def cosines(model: ModelProcess, vector: bytes) -> Sequence[float]:
    """With each general subject."""
    return model.compare(vector, model.embed_fixed(_GENERAL))


def lies_in_each(model: ModelProcess, question: str, parts: Sequence[str]) -> bool:
    """Whether the question is on a general subject that each of these parts of it names.

    "Penguins" names that of "What do penguins eat?", and "gossip" none in "What is the gossip on lunch?"
    It speaks for a part that it means much the same as the question, and that both are near to one subject.
    It speaks against all that the question is near to the ways of asking.
    """
    asked, *theirs = model.embed([question, *parts])
    to_subjects = cosines(model, asked)
    needed = _ENOUGH + _FOR_ASKING * fmean(model.compare(asked, model.embed_fixed(_ASKING)))
    return all(
        alike + _FOR_SUBJECT * max(map(min, to_subjects, cosines(model, part))) > needed
        for part, alike in zip(theirs, model.compare(asked, b"".join(theirs)), strict=True)
    )
