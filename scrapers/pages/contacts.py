"""Takes a recruiter's personal details out of the text of a job's page or record."""

import re

_LONGEST_SECTION = 8  # lines
_SHORT_LINE = 250
_HEADING = re.compile(
    r"(?:\w+ )?(?:(?:contact|kontakt)(?:o| ?person|daten| details| us)?|ansprech\S+|recruiter"
    r"|hiring manager|(?:any )?questions|(?:noch )?fragen)(?:\W*|:.{1,100})",
    re.IGNORECASE,
)
_EMAIL = r"\w ?(?:@|\(at\)|\[at\]) ?[\w-]{1,63}\.\w|\[email protected\]"
_PHONE = (
    r"(?<![\w+])\+\d(?:[ ()/.-]{0,3}\d){8}|\(?\b\d{3}\)?[ .-]\d{3}[.-]\d{4}\b"
    r"|\b(?:tel|telefon\w*|(?:tele)?phone|mobile?|call)\b[^\d\n]{0,25}\d(?:[ ()/-]{0,3}\d){6}"
)
_PERSONAL = re.compile(rf"{_EMAIL}|{_PHONE}|linkedin\.com/in/", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=\w{4}[.!?]) ")  # not after "Dr." or "Tel."
_NAME = re.compile(r"(?:[A-ZÀ-Þ][\w.'’-]*,? ){1,4}[A-ZÀ-Þ][\w'’-]*")


def without_contacts(text: str, title: str) -> str:
    """The text without its contact section, and without what holds an address or a number.

    The name and role above such a line go with it. A name in the running text stays. The job's
    `title` begins no section, though it be "Technical Recruiter".
    """
    kept: list[str] = []
    section_left, role = 0, re.split(r"[-–—|(,:]", title)[0].strip().casefold()
    for line in text.splitlines():
        is_short = len(line) <= _SHORT_LINE
        if is_short and _HEADING.fullmatch(line) and line.casefold() != role:
            section_left = 0 if re.search(r": *\w", line) else _LONGEST_SECTION
        elif section_left and is_short and not line.startswith("- "):
            section_left -= 1
        elif not _PERSONAL.search(line):
            section_left = 0
            kept.append(line)
        elif is_short:
            for _ in range(2):
                if kept and _NAME.fullmatch(kept[-1][:_SHORT_LINE]):
                    kept.pop()
        else:
            sentences = _SENTENCE_END.split(line)
            kept.append(" ".join(one for one in sentences if not _PERSONAL.search(one)))
    return "\n".join(filter(None, kept))
