"""The texts that the encoders' references answer. A word in braces is where fill-mask puts a mask."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    text: str
    pair: str | None = None
    prefix: str | None = None


def unmasked(text: str) -> str:
    return text.replace("{", "").replace("}", "")


def masked(text: str, mask: str) -> str:
    return re.sub(r"\{.*?\}", mask, text)


def ledger(days: int) -> str:
    """Return about 20 tokens for each day."""
    people = ["Ada Okafor", "Lars Nilsson", "Mei Tanaka", "Omar Haddad", "Rosa Quintero"]
    ports = ["Lisbon", "Mombasa", "Osaka", "Valparaíso", "Gdańsk", "Halifax", "Izmir"]
    return " ".join(
        f"On day {day}, {people[day % 5]} sailed from {ports[day % 7]} with {day * 37 % 90 + 10} crates for Maersk."
        for day in range(1, days + 1)
    )


TEXTS = [
    "Paris is the {capital} of France.",
    "I {loved} this film, and so did Maria.",
    "What a dull, joyless {waste} of two hours.",
    "It was not {bad}, but I would not watch it again.",
    "Angela Merkel {met} Barack Obama in Berlin on Tuesday.",
    "The United Nations {opened} an office in New York City.",
    "Wolfgang Schäuble {lives} near Offenburg in Baden-Württemberg.",
    "Apple and Samsung {settled} their dispute in California.",
    "The {cat} sat on the {mat}, and the {dog} slept.",
    "{Hello}",
    "RISC-V is an open instruction set {architecture}.",
    "Water {boils} at 100 °C, or 212 °F.",
    "She paid $1,299.99 for the {laptop} on 2024-03-15.",
    "THE MEETING IS {CANCELLED} UNTIL MONDAY!!!",
    "don't, can't, won't: it's John's {problem} now",
    "Write to help@example.org or {see} https://example.org/a?b=1&c=2",
    "for i in range(10): {print}(i ** 2)  # squares",
    "Pneumonoultramicroscopicsilicovolcanoconiosis is a lung {disease}.",
    "   leading and trailing {spaces}   ",
    "tabs\tand\r\nline {breaks}\nin one text",
    "no\u00a0break\u2003and zero\u200bwidth {spaces}\u00a0",
    "control\x00 characters\x07 in the {middle}\x1f",
    "A literal <pad> or [PAD] takes a {place} here, as does [SEP] or </s>.",
    "Café, naïve and résumé have {accents}.",
    "Cafe\u0301 and nai\u0308ve, with combining {marks}.",
    "Ｆｕｌｌ ｗｉｄｔｈ letters and the ﬁ {ligature}",
    "Great {job} 👍🏽 from the whole family 👨‍👩‍👧‍👦!",
    "“Curly quotes” — and a {dash}…",
    "∑ x² ≤ ∞ is not {always} true",
    "Berlin ist die {Hauptstadt} von Deutschland.",
    "Le petit {prince} habite sur un astéroïde.",
    "¿Dónde está la {estación} de Madrid?",
    "São Paulo é a maior {cidade} do Brasil.",
    "İstanbul Türkiye'nin en büyük {şehridir}.",
    "Łódź to {miasto} w środkowej Polsce.",
    "Hà Nội là {thủ} đô của Việt Nam.",
    "Nairobi ni mji {mkuu} wa Kenya.",
    "Москва — {столица} России.",
    "Київ стоїть на {річці} Дніпро.",
    "Η Αθήνα είναι η {πρωτεύουσα} της ΕΛΛΑΔΑΣ.",
    "北京是中国的{首}都。",
    "東京は日本の{首都}です。",
    "서울은 대한민국의 {수도}입니다.",
    "กรุงเทพเป็น{เมืองหลวง}ของประเทศไทย",
    "القاهرة هي {عاصمة} مصر.",
    "תל אביב היא {עיר} על חוף הים.",
    "दिल्ली भारत की {राजधानी} है।",
    "თბილისი საქართველოს {დედაქალაქია}.",
    "Mixing English, 中文 and русский in one {sentence} from Google.",
    "The harbour {log} follows. " + ledger(8),
    "The whole {year} was busy. " + ledger(40),
    "这是一个很{长}的故事。" + "船从上海出发，经过新加坡，最后到达伦敦。" * 40,
]

SAMPLES = [
    *map(Sample, TEXTS),
    Sample(""),
    Sample("How many {people} live in Berlin?", "Berlin has about 3.7 million inhabitants."),
    Sample("A man is playing a guitar.", "A person makes {music}."),
    Sample("Где находится {Эрмитаж}?", "博物馆在圣彼得堡。"),
    Sample("{One} side is blank.", " "),
    Sample("Who {sailed} from Osaka? " + ledger(18), ledger(24)),
    Sample("how do {tides} work", prefix="query: "),
]

# Over 3,000 tokens, with masks at its start, middle and end.
LONG_SAMPLE = Sample(
    f"The {{ship}} log follows. {ledger(70)} The {{weather}} then turned. {ledger(73)} It was a good {{year}}."
)

# For the tiny checkpoints, whose context is 136 tokens.
SHORT_SAMPLES = [
    Sample("Paris is the {capital} of France."),
    Sample("  The {cat} SAT on\tthe {mat}\x1f "),
    Sample("a <pad> and [PAD] {b} <pad> c"),
    Sample("Café 北京 ΟΔΟΣ {é} 👍🏽 there"),
    Sample(""),
    Sample("{a} " * 31),
    Sample("The {log}. " + ledger(6)),
    Sample("Is it {far}?", "It is {near}."),
    Sample("{Who}? " + ledger(2), ledger(3)),
    Sample("how do {tides} work", prefix="The question: "),
    Sample("no {prompt}", prefix=""),
]
# The same kinds of text, in less room: padding, an empty text, one that fills the context, and pairs.
FEW_SAMPLES = [SHORT_SAMPLES[i] for i in (0, 2, 4, 6, 7, 8)]
