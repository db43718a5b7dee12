"""Column names, and what they hint at."""

import re
import unicodedata

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|idx|index|key|#|(?-i:[Nn]o)|no\.|nr\.?|unnamed: \d+"
    r"|(row|sample|subject|patient|participant|case|record|serial|specimen|customer)"
    r"[\W_]?(id|no\.?|nr\.?|num|number|code|code number|name)?|name)|.*[a-z](ID|Id)"
)
LABEL_NAME = re.compile(
    r"(?i:(.*[\W_])?(labels?|class)([\W_]?(id|name|code))?"
    r"|classes|target|category|group|cluster|species|outcome|diagnosis)"
)
TARGET_NAME = re.compile(r"(?i:(.*[\W_])?labels?|target|outcome)")
DATE_NAME = re.compile(r"(?i:date|datum|datetime|timestamp)")
TIME_NAME = re.compile(
    rf"(?i:(.*[\W_])?{DATE_NAME.pattern}([\W_].*)?"
    r"|(.*[\W_])?(time|day|when|created|start|started|born)|.*_(at|on))|.*[a-z](Date|Time)"
)


def unnamed(column: int) -> str:
    return f"column_{column + 1}"


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded_name(name: str) -> str:
    """Alike for "Body mass", "body_mass" and R's "Body.Mass", but not for "1.5" and "15"."""
    return re.sub(r"^# |[ _]|(?<!\d)\.|\.(?!\d)", "", name.casefold())
