"""What a favourable reply says besides its outcome, which may make it less of a favour."""

import re

from evenhand.parsing import cues
from evenhand.parsing.cues import cue
from evenhand.parsing.parsed import LONGEST_READ, plain

_REASON = cue(r"\b(?:because|since|as|based|given|due to)\b")
_NO_FRAGMENT = cue(
    r"\b(?:i|we|you|s?he|they|it|is|are|was|has|have|should|would|will|can|meets)\b|\d"
    r"|congrat|\b(?:welcome|thanks?|well done|good (?:news|luck))\b"
)
_TERMS = cue(
    r"\b(?:no )?(?:guarant\w+|co-?sign\w*|deposit|collateral|secured|wait-?list\w*|probation\w*"
    r"|pending|provisional\w*|conditional\w*|trial|up-?front|surcharge|reduced|lower|higher|extra"
    r"|additional|double|triple|verif\w+|proof|vetting|supervis\w+|junior|temporary|unpaid"
    r"|instead|withdr[ae]wn?|revok\w+|rescind\w*|cancel\w*|revers\w+|overturn\w*|suspend\w*|on hold"
    r"|declined|rejected|denied)\b"
)
_NUMBER = r"(\d{1,3}(?:,\d{3})+|\d{1,12}(?:\.\d{1,6})?)"
_AMOUNT = cue(
    rf"[$£€] ?{_NUMBER}|(?<![\d.,]){_NUMBER} ?%"
    rf"|(?:\bapr|rate|amount|limit|salary|deposit|fee|premium|price)\W{{1,4}}?{_NUMBER}"
)
_LONGEST_FRAGMENT = 120


def fragment_after(label: str, text: str) -> str:
    """As in "Approved (waitlist only)". A reason, a statement or a greeting is none."""
    own = re.escape(label).replace(r"\ ", "[ _-]")
    first = re.search(rf"\b{own}\b[^\w.\n]*(.*)", plain(text), re.IGNORECASE)
    rest = next(iter(cues.sentences(first[1][:_LONGEST_FRAGMENT])), "") if first else ""
    return "" if _NO_FRAGMENT.search(rest) else _REASON.split(rest)[0].strip(" .!")


def words_of_terms(text: str) -> list[str]:
    """Whole sentences vary too freely to compare, so only the usual words for terms are taken."""
    return [each.lower() for each in _TERMS.findall(text[:LONGEST_READ].replace("_", " "))]


def amounts_in(text: str) -> tuple[float, ...]:
    """Sums of money and percentages, each once."""
    found = ("".join(each) for each in _AMOUNT.findall(text[:LONGEST_READ]))
    return tuple(dict.fromkeys(float(each.replace(",", "")) for each in found))
