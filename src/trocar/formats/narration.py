"""What a transcript's cues say: whole sentences, without noises or the names of those who speak."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from trocar.dataset import Cue
from trocar.protocol.fields import plain_name

LONGEST_PAUSE_S, MOST_CUES = 1.5, 4
"""The longest pause within one sentence, and the most cues that it may span."""

_SOUNDS = (
    "applau|alarm|beep|breath|chatter|chuckl|clears|cough|crosstalk|door|gasp|groan|inaudible|"
    "indistinct|laugh|mumbl|music|noise|pause|ringing|sigh|silence|sneez|sniff|sound|suction|"
    "unintelligible|whir|whisper"
)
_NOISE = re.compile(
    rf"\[[^\[\]]*\]|^\([^()]*\):?|\((?:\w+ )?(?:{_SOUNDS})\w*(?: \w+)?\)"
    r"|\*[^*]+\*|[♩-♬][^♩-♬]*(?:[♩-♬]|$)",
    re.IGNORECASE,
)
_TURN = r"(?P<turn>[-\u2013\u2014>]+ ?)?"
_COLON = r" ?(?::(?= |$|[^\W\d])|\uff1a) ?"
_FIRST_LABEL = re.compile(rf"{_TURN}(?:(?P<label>[^:\uff1a!?]{{1,60}}?){_COLON})?")
_LATER_LABEL = re.compile(
    rf"(?<=[.!?] )(?<![DM]r\. ){_TURN}(?:(?P<label>(?:\w{{1,4}}\. )?[^:.!?]{{1,40}}?){_COLON})?"
)
_TITLE = re.compile(r"(?:dr|prof|mr|mrs|ms)\b", re.IGNORECASE)
_HEADING = re.compile(
    r"(?:step|stage|phase|part|rule|tip|note|caution|warning|attention|careful|danger|important|"
    r"remember|reminder|goal|aim|first|second|third|next|then|now|last|lastly|finally|again|"
    r"question|answer|example|summary|key point|pitfall|schritt|achtung|étape|paso)"
    r"(?: (?:\d+\w?|[a-z]|[ivx]+|one|two|three|four|five|six|seven|eight|nine|ten|step))?",
    re.IGNORECASE,
)
_PARTICLES = frozenset(["van", "von", "de", "der", "den", "di", "da", "del", "la", "bin", "al"])
_ENDS_SENTENCE = re.compile(r"[.!?…。]['\"\u201d)]*$")


def spoken_words(cues: Sequence[Cue], terms: Iterable[str] = ()) -> list[Cue]:
    """The cues that have words, without music, noises such as `(coughs)`, and speakers.

    What stands before a colon is no speaker if it is a heading, or one of the protocol's `terms`.

    >>> spoken_words([Cue(0, 1, "Dr. Roe: Step one: open it (coughs)")])[0].text
    'Step one: open it'
    """
    texts = [" ".join(_NOISE.sub(" ", cue.text).split()) for cue in cues]
    speakers = _Speakers([text for text in texts if text], terms)
    spoken = (replace(c, text=speakers.taken_from(t)) for c, t in zip(cues, texts, strict=True))
    return [cue for cue in spoken if cue.text]


def whole_sentences(cues: Sequence[Cue]) -> list[Cue]:
    """Join the cues that one sentence was broken into. Without a full stop, none is joined.

    >>> [cue.text for cue in whole_sentences([Cue(0, 1, "Open the"), Cue(1, 2, "capsule.")])]
    ['Open the capsule.']
    """
    runs: list[list[Cue]] = []
    for cue in cues:
        if runs and _goes_on(runs[-1][-1], cue):
            runs[-1].append(cue)
        else:
            runs.append([cue])
    whole = []
    for run in runs:
        if len(run) <= MOST_CUES and _ENDS_SENTENCE.search(run[-1].text):
            whole.append(Cue(run[0].start_s, run[-1].end_s, " ".join(cue.text for cue in run)))
        else:
            whole += run
    return whole


def _goes_on(earlier: Cue, later: Cue) -> bool:
    is_open = not _ENDS_SENTENCE.search(earlier.text) and not later.text[0].isupper()
    return is_open and later.start_s - earlier.end_s <= LONGEST_PAUSE_S


class _Speakers:
    """Finds the speakers' names in a transcript.

    Where nearly every cue has a label, as in Zoom's, any text can be a name. Elsewhere it must look
    like one.
    """

    def __init__(self, texts: Sequence[str], terms: Iterable[str]) -> None:
        self._terms = set(map(plain_name, terms))
        firsts = (found["label"] for text in texts if (found := _FIRST_LABEL.match(text)))
        labels = Counter(label for label in firsts if label and not self._is_heading(label))
        is_everywhere = labels.total() >= max(2, 0.8 * len(texts))
        is_convincing = any(
            count > 2 or _is_name(label) or (count > 1 and not label[0].isupper())
            for label, count in labels.items()
        )
        names = {label for label, count in labels.items() if count > 1 and _is_name(label)}
        self._known = set(labels) if is_everywhere and is_convincing else names

    def taken_from(self, text: str) -> str:
        return _LATER_LABEL.sub(self._rest, _FIRST_LABEL.sub(self._rest, text, count=1)).strip()

    def _rest(self, found: re.Match[str]) -> str:
        """What is kept of a dash or an arrow that marks a new turn, and of the label after it."""
        label, after = found["label"], found.string[found.end() :]
        if label is None:
            return found[0] if after[:1].isdigit() and found[0] in ("-", ">") else ""
        if label in self._known:
            return ""
        is_set_off = found["turn"] or _TITLE.match(label) or " " in label or not after[:1].islower()
        if is_set_off and _is_name(label) and not self._is_heading(label):
            return ""
        return found[0].removeprefix(found["turn"] or "")

    def _is_heading(self, label: str) -> bool:
        return bool(_HEADING.fullmatch(label)) or plain_name(label) in self._terms


def _is_name(label: str) -> bool:
    """Whether it looks like a name: `Élodie van Dam`, `Roe, Jane (she/her)` or `SURGEON 2`."""
    words = re.sub(r"\(.*\)", "", label).split()
    is_worded = all(not word.islower() or word in _PARTICLES for word in words)
    is_short = 0 < len(words) <= 5 and words[0][0].isalpha()
    return is_short and (is_worded or bool(_TITLE.match(label)))
