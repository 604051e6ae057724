"""Makes bad input out of good."""

import copy
import json
import re

ODD_TEXTS = [
    *("", " ", "\0", "a\0b", "\ud800", "\x1b[2J", "a\nb", "\u2028", "\u202e", "İß", "🎉" * 300),
    *("²", "٣", "-1", "0", "1e999", "NaN", "9" * 19, "9" * 5_000, "x" * 3_000, "%s{0}", "\\"),
    *("..", "../..", "/", "**", "a**b/[", "http://[", "https://a:99999/", "javascript:a"),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "2030-02-30T00:00:00Z"),
]
ODD_VALUES = [
    *ODD_TEXTS,
    *(None, True, False, 0, -1, 0.5, 2**31, 2**53, 2**63, 10**400, 1e308, 1e400, float("nan")),
    *([], [None], [[]], [{}], ["\0"], [1, "a"], {}, {"": None}, {"name": []}, {"\ud800\0": 1}),
]
PIECES = [
    *" \t\n\r'\"`\\/.:-_=#@*[]({<&,;1aA",
    *(
        "a ",
        "a/",
        "1/",
        "a.",
        "a:",
        "1:",
        "a@",
        "a=",
        "::a[",
        "::a(",
        "[a] › ",
        "\n ",
        " \n",
        "\\a",
    ),
    *("Error", "a.go:", "at a (", "https://", "/issues/", "<!--", "```", "<a>", "&amp;", "1. "),
    *("fixes ", "fixes #1 ", "not fix ", 'Revert "', "\x1b[", "\x1b]", "\x1b[1;", "hit your "),
    *("token=", "token: ", "://a:", "eyJ", "sk-", "Bearer ", "-----BEGIN ", "-----END A", "😀"),
]
"""What our patterns repeat or begin with. A long run of one makes a careless pattern crawl."""
RUN_LENGTH = 200_000
SPLINTERS = [b'"', b",", b"\n", b"\r", b"\0", b"<", b"&#0;", b"]", b"{", b"\\ud800", b"\xff", b"-"]
# Just short of Python's limit, JSON can be read and then not be written again.
DEPTHS = [31, 99, *range(800, 1_000, 4), 100_000]
_NESTED = re.compile(r'"nested (\d+) deep"')


def long_run(random, length=RUN_LENGTH):
    start, piece, end = random.choices(PIECES, k=3)
    return random.choice(["", "a", start]) + piece * (length // len(piece)) + f"{end}!"


def odd_value(random):
    """For `as_json`."""
    kind = random.random()
    if kind < 0.1:
        return long_run(random)
    if kind < 0.17:
        return f"nested {random.choice(DEPTHS)} deep"
    return copy.deepcopy(random.choice(ODD_VALUES))


def as_json(document):
    text = json.dumps(document)
    return _NESTED.sub(lambda found: "[" * int(found[1]) + "]" * int(found[1]), text).encode()


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def with_odd_values(random, document, most=3):
    """A copy as JSON, and what was put where."""
    document, changes = json.loads(json.dumps(document)), []
    places = list(slots(document)) if isinstance(document, dict | list) else []
    for holder, key in random.sample(places, min(len(places), random.randint(1, most))):
        holder[key] = odd_value(random)
        changes.append((key, ascii(holder[key])[:40]))
    return as_json(document), changes


def damaged(random, data):
    for _ in range(random.randint(1, 4)):
        at, other = random.randrange(len(data) + 1), random.randrange(len(data) + 1)
        added = random.choice([*SPLINTERS, random.randbytes(3), data[other : other + 40], b""])
        data = data[:at] + added + data[at + random.choice([0, 0, 1, 1, 9, 9_999]) :]
    return data


def with_a_word_replaced(random, text):
    """In a table or in XML: a word, or all that stands between two marks."""
    word = random.choice(list(re.finditer(random.choice([r"\w+", r'[^,"<>\n]+']), text)))
    new = long_run(random) if random.random() < 0.4 else random.choice(ODD_TEXTS)
    return (text[: word.start()] + new + text[word.end() :]).encode(errors="surrogatepass")
