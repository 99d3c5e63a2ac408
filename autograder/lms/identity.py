"""Compares ids and names as people and spreadsheets write them."""

import re
import unicodedata

from autograder.errors import CourseError
from autograder.lms.table import squash


def plain_id(text: str) -> str:
    """Drop Brightspace's "#", and what a spreadsheet adds to keep or show a number."""
    text = unicodedata.normalize("NFC", text).strip().lstrip("#'")
    found = re.fullmatch(r'="(.*)"|(\d+)[.,]0{1,2}', text)
    return found[found.lastindex or 0] if found else text


def check_id(text: str, where: str) -> None:
    if re.fullmatch(r"\d[.,]\d+E\+\d+|\d{1,3}([,. \xa0\u202f'’]\d{3})+([.,]\d\d)?", text, re.I):  # noqa: RUF001
        raise CourseError(
            f"{where} has the id {text!r}, which a spreadsheet has rewritten as a number. Use the "
            "file as it was downloaded, or format that column as text."
        )


def id_key(text: str) -> str:
    return plain_id(text).casefold()


def loose_id_key(text: str) -> str:
    """A spreadsheet drops the zeros in front of a number."""
    key = id_key(text)
    return key.lstrip("0") or "0" if key.isdecimal() else key


def name_key(name: str) -> str:
    """The same for "Family, Given" and "given family". A file name loses some punctuation."""
    words = re.split(r"[\s,_]+", unicodedata.normalize("NFKC", name).casefold())
    bare = ("".join(c for c in word if unicodedata.category(c)[0] in "LMN") for word in words)
    return " ".join(sorted(filter(None, bare)))


def is_named_in(label: str, name: str) -> bool:
    """In a folder's name from Moodle, a group's name or a username may come first."""
    is_last = squash(label).endswith(squash(name))
    return bool(squash(name)) and (is_last or name_key(label) == name_key(name))


def introduce(student: str, name: str) -> str:
    return f"{student} ({name})" if name else student
