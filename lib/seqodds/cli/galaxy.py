"""Messages for a Galaxy job. Its user has seen a form and a history, not flags and paths."""

import logging
import os
import re
import sys
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from seqodds.errors import as_flag

WRAPPERS_VARIABLE = "SEQODDS_WRAPPERS"  # each wrapper sets it to its own folder

_FLAG = r"(?<![\w-])--[a-z][a-z-]*"
_POSITIONALS = r"\b(QUERY|TARGET|CALLS|INPUT|RUN|IMAGE|ALIGNMENT)\b"


class Form:
    """The labels of a command's wrapper."""

    def __init__(self, folder: Path, command: str) -> None:
        self._paths = (folder / "macros.xml", folder / f"{command}.xml")  # so that the wrapper's own labels win

    @cached_property
    def _fields(self) -> dict[str, ElementTree.Element]:
        return {name: field for path in self._paths if path.is_file() for name, field in _fields_in(path).items()}

    def spelling(self, name: str, value: object) -> str:
        """An option as the form has it."""
        field = self._fields.get(name)
        if field is None:
            return as_flag(name, value)
        label = f"“{_label(field)}”"
        if value is None or value is True:
            return label
        choice = next((each for each in field.iter("option") if each.get("value") == str(value)), None)
        return f"“{value if choice is None else _label(choice)}” under {label}"

    def worded(self, message: str) -> str:
        """With labels for flags, and datasets under their names, without the folders that they are linked in."""
        folders = "|".join(re.escape(entry.name) for entry in os.scandir() if entry.is_dir())
        message = message.replace(f"{Path.cwd()}/", "")
        message = re.sub(rf"(?<![\w/.-])({folders})/", "", message) if folders else message
        message = re.sub(_FLAG, lambda flag: self.spelling(_name(flag[0]), None), message)
        return re.sub(_POSITIONALS, lambda word: self._positional(word[0]), message)

    def failure(self, message: str) -> str:
        """The remedy first, since the history shows only the start. Our messages end with it, after a semicolon."""
        cause, _, remedy = self.worded(message).rpartition("; ")
        return f"{remedy[:1].upper()}{remedy[1:]}. Cause: {cause}." if cause else f"{remedy}."

    def _positional(self, word: str) -> str:
        return self.spelling(word.lower(), None) if word.lower() in self._fields else word


class JobHandler(logging.Handler):
    """Standard error holds nothing but the failure, so that the history shows it first."""

    def __init__(self, form: Form) -> None:
        super().__init__()
        self._form = form

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno >= logging.ERROR:
            print(self._form.failure(message.removeprefix("error: ")), file=sys.stderr, flush=True)
        else:
            print(self._form.worded(message), flush=True)


def _fields_in(path: Path) -> dict[str, ElementTree.Element]:
    """Each field by its option's name. A choice that stands for a flag ends with it, in brackets."""
    fields: dict[str, ElementTree.Element] = {}
    for element in ElementTree.parse(path).iter():
        if element.tag == "option" or ("label" in element.attrib and element.tag in ("param", "expand")):
            names = [element.get("argument"), element.get("name")]
            names += re.findall(rf"[(,] ?({_FLAG})(?=[,)])", f"{element.text} {element.get('help')}")
            for name in filter(None, names):
                fields.setdefault(_name(name), element)
    return fields


def _name(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")


def _label(element: ElementTree.Element) -> str:
    return re.sub(r" \(--.*\)$", "", element.get("label") or element.text or "")
