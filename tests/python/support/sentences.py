"""200 sentences of many topics, lengths and scripts, on which to compare embeddings."""

import csv
import itertools
import random

from support.processes import ROOT
from support.trained_tokenizers import CORPUS

_AWKWARD = ["", "a", "???", "OK", "12345 67890", "\x00\u200b€", "SELECT * FROM t WHERE id = 1;"]
_AWKWARD += ["https://example.org/a?b=c", "NO NO NO NO NO NO", "e = mc^2", "the " * 60]
_SUBJECTS = [
    "A tired nurse", "The central bank", "My neighbour's dog", "Photosynthesis", "Our goalkeeper",
    "The new compiler", "An angry customer", "Quantum entanglement", "The Roman senate", "She",
    "A cheap violin", "Heavy rain", "The defendant",
]  # fmt: skip
_PREDICATES = [
    "raised interest rates by 0.25%", "does not work on Tuesdays", "was never seen again",
    "converts light into sugar", "crashed with a segmentation fault", "loves garlic soup",
    "scored twice in extra time", "is hard to explain to children", "flooded the old harbour",
    "pleaded not guilty", "needs 500 mg of ibuprofen", "voted to invade Gaul",
    "sounds out of tune", "asked for a refund",
]  # fmt: skip
_ENDINGS = [
    ".", "!", ", didn't it?", " in March 1998.", ", according to a study of 12,000 patients.",
    " lol", ", although nobody on the night train from Vienna to Venice had expected that at all.",
]  # fmt: skip


def varied(count=200):
    with (ROOT / "samples/tickets.csv").open(encoding="utf-8") as file:
        tickets = [row["text"] for row in csv.DictReader(file)]
    found = list(dict.fromkeys([*_AWKWARD, *CORPUS, *tickets]))
    chance = random.Random(0)
    pairs = chance.sample(list(itertools.product(_SUBJECTS, _PREDICATES)), count - len(found))
    return found + [f"{who} {what}{chance.choice(_ENDINGS)}" for who, what in pairs]
