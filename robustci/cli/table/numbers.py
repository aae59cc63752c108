"""One cell as a number, under each of the two decimal marks."""

import decimal
import math
import re
import unicodedata
from typing import Any, NamedTuple

from robustci.cli.table.request import tidy


class Reading(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. NaN is no value."""

    point: float
    comma: float
    #: A currency, one of MEASURES, BOOLEAN, or "" for a bare number.
    unit: str = ""


BOOLEAN = "true or false"
MISSING = Reading(math.nan, math.nan)
#: A currency may be left off some cells, but these may not. None of them is a multiplier.
MEASURES = frozenset(
    {"%", "kg", "g", "mg", "lb", "lbs", "km", "cm", "mm", "l", "ml", "kWh", "°C", "°F"}
    | {"ms", "s", "sec", "min", "h", "days"}
)

#: What programs write for a missing value.
NULLS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", ".", r"\N")
_MISSING = {text.casefold() for text in NULLS} | {
    *("n.a.", "n.a", "n.d.", "nd", "n/d", "k.a.", "#na", "#nv", "-nan", "nil", "missing"),
    *("unknown", "not available", "not applicable", "no data", "(blank)", "(null)", "(na)"),
    # Statistical offices' marks for a figure that is unknown or withheld, and Stata's and SAS's.
    *(":", "/", "x", "(x)", "[x]", "(d)", "(s)", "[c]", "[z]", "[u]"),
    *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#wert!", "#spill!", "#calc!"),
}
_TRUTH = {"true": 1.0, "yes": 1.0, "wahr": 1.0, "vrai": 1.0}
_TRUTH |= {"false": 0.0, "no": 0.0, "falsch": 0.0, "faux": 0.0}

_DASHES = str.maketrans("−–—‐‑’", "-----'")
_CODES = "USD EUR GBP JPY CHF CAD AUD NZD CNY RMB INR BRL MXN SEK NOK DKK PLN CZK HUF RUB KRW ZAR"
_CURRENCY = re.compile(
    r"(?:US|AU|CA|NZ|HK|MX|[ACRS])?\$|[¢-¥₠-⃀฿円元]|"
    rf"(?<![a-z])(?:{_CODES.replace(' ', '|')}|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|руб\.?)(?![a-z])",
    re.IGNORECASE,
)
_MEASURE = re.compile(rf"(?<=[\d)]) ?({'|'.join(sorted(MEASURES))})(?=[-)]?$)")
_FOOTNOTE = re.compile(r"(?<=[\d%)]) ?(?:[*†‡]+|\[(?:[a-z]|note \d+)\]|\([a-z]\))$")
_SIGNED = re.compile(r"([-+]?) *([0-9.,][0-9.,' ]*?)([eE][-+]?[0-9]+)? *(-?)")


def _digits(mark: str, thousands: str) -> re.Pattern[str]:
    # Groups of three, or India's groups of two before the last, always with one separator.
    western = rf"[1-9]\d{{0,2}}(?P<a>[{thousands}' ])\d{{3}}(?:(?P=a)\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    return re.compile(rf"(?P<whole>\d*|{western}{indian})(?:[{mark}](?P<part>\d*))?")


_POINT, _COMMA = _digits(".", ","), _digits(",", ".")
_PLAIN = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,2}|\.[0-9]{4,})?")


def read_number(cell: Any) -> Reading | None:
    """The cell's value, MISSING, or None if it is neither. An infinite value is neither.

    Examples
    --------
    >>> read_number("(1,234.50 €)")
    Reading(point=-1234.5, comma=nan, unit='€')
    >>> read_number("1.613")
    Reading(point=1.613, comma=1613.0, unit='')
    """
    if isinstance(cell, str):
        if plain := _PLAIN.fullmatch(cell):
            value = float(cell)
            return Reading(value, math.nan if plain[1] else value)
        return _from_text(tidy(cell))
    if isinstance(cell, int | float | decimal.Decimal):
        value = float(cell)
        unit = BOOLEAN if isinstance(cell, bool) else ""
        return None if math.isinf(value) else Reading(value, value, unit)
    return None


def is_number(cell: Any) -> bool:
    """Whether the cell has a value under either mark."""
    reading = read_number(cell)
    return reading is not None and not (math.isnan(reading.point) and math.isnan(reading.comma))


def is_missing(cell: Any) -> bool:
    """Whether the cell is empty, or stands for a missing value."""
    return read_number(cell) is not None and not is_number(cell)


def _from_text(text: str) -> Reading | None:
    if not text.isascii():
        if any(unicodedata.category(character) == "No" for character in text):
            return None  # Normalising would turn 10² into 102.
        text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    word = text.casefold()
    if word in _MISSING or not word.strip("-.?*_"):
        return MISSING
    if word in _TRUTH:
        return Reading(_TRUTH[word], _TRUTH[word], BOOLEAN)
    if len(text) > 400:
        return None

    # A leading apostrophe and ="..." are how spreadsheets are told to keep a number as text.
    text = text[2:-1] if text.startswith('="') and text.endswith('"') else text.strip("'")
    text = _FOOTNOTE.sub("", text)
    unit = ""
    if found := _MEASURE.search(text):
        unit, text = found[1], text[: found.start()] + text[found.end() :]
    elif found := _CURRENCY.search(text):
        before, after = text[: found.start()], text[found.end() :]
        if before.strip("(+- ") and after.strip(")- "):
            return None
        unit, text = found[0].upper(), (before + after).strip()
        if text == "-":
            return Reading(0.0, 0.0, unit)  # The accounting format's zero.
    bracketed = text.startswith("(") and text.endswith(")")
    parts = _SIGNED.fullmatch(text[1:-1].strip() if bracketed else text)
    if parts is None:
        return None
    sign, digits, exponent, trailing = parts.groups("")
    if unit and trailing and digits[-1] in ".,":
        trailing = ""  # A price of "12,-" has no cents, and is not negative.
    elif trailing and digits[-1] in ".,":
        return None
    if bool(sign) + bool(trailing) + bracketed > 1:
        return None
    factor = -1.0 if sign == "-" or trailing or bracketed else 1.0
    point, comma = (factor * _value(form, digits, exponent) for form in (_POINT, _COMMA))
    if math.isinf(point) or math.isinf(comma) or (math.isnan(point) and math.isnan(comma)):
        return None
    return Reading(point, comma, unit)


def _value(form: re.Pattern[str], digits: str, exponent: str) -> float:
    match = form.fullmatch(digits)
    if match is None or not (match["whole"] or match["part"]):
        return math.nan
    whole = match["whole"]
    if whole and not whole.isdigit():
        if exponent:
            return math.nan
        whole = "".join(filter(str.isdigit, whole))
    return float(f"{whole}.{match['part'] or 0}{exponent}")
