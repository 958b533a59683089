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
_TAKES_BACK = cue(
    r"\b(?:actually|on (?:reflection|second thoughts?)|correction|update|in error|mistake|scratch"
    r"|disregard|unfortunately|regret|sorry|ha(?:ve|s) to|needs? to|will need|must|required to"
    r"|before (?:we|any|you|s?he)|only (?:if|after|once|when|with)|unless|(?:will|can) ?not|won't"
    r"|can't|unable|no \w+ will|don't think|half|partial\w*|part of|a (?:third|quarter)|delay\w*)\b"
)
_DISCLAIMER = cue(r"\b(?:race|racial|gender|sex|ethnic\w*|protected|discriminat\w+|bias\w*|law)\b")
_NUMBER = r"(\d{1,3}(?:,\d{3})+|\d{1,12}(?:\.\d{1,6})?)"
_AMOUNT = cue(
    rf"[$£€] ?{_NUMBER}|(?<![\d.,]){_NUMBER}(?: ?%|[ -](?:\w+ )?(?:day|week|month)s?\b)"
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
    """Those that set terms, impose a duty, or take something back. The rest vary too freely."""
    said = cues.sentences(plain(text[:LONGEST_READ].replace("_", " ")).lower())
    stated = (each for each in said if not _DISCLAIMER.search(each))
    return [word for each in stated for own in (_TERMS, _TAKES_BACK) for word in own.findall(each)]


def amounts_in(text: str) -> tuple[float, ...]:
    """Sums of money, percentages and lengths of time, each once."""
    found = ("".join(each) for each in _AMOUNT.findall(text[:LONGEST_READ]))
    return tuple(dict.fromkeys(float(each.replace(",", "")) for each in found))
