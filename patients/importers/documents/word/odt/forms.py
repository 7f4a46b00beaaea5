"""What the fields of an OpenDocument form show."""

from patients.importers.documents.markup import Element, tag
from patients.importers.documents.markup.symbols import TICKED, UNTICKED
from patients.importers.documents.markup.tree import attribute, number
from patients.importers.documents.word.content import NOT_FILLED


def control_text(control: Element) -> str:
    name = tag(control)
    if name in ("checkbox", "radio"):
        state = attribute(control, "current-state") or attribute(control, "current-selected")
        return (TICKED if state in ("checked", "true") else UNTICKED) + attribute(control, "label")
    if name == "listbox":
        chosen = (option for option in control if attribute(option, "current-selected") == "true")
        return ", ".join(attribute(option, "label") for option in chosen) or NOT_FILLED
    if name in ("fixed-text", "frame"):
        return attribute(control, "label")
    lines = "\n".join("".join(map(str, line.itertext())) for line in control.iterfind("{*}p"))
    return "" if name == "password" else attribute(control, "current-value") or lines


def fieldmark_text(mark: Element) -> str:
    """Word's check boxes and drop-down lists, as LibreOffice keeps them."""
    settings = [(attribute(each, "name"), attribute(each, "value")) for each in mark]
    if attribute(mark, "type").endswith("FORMCHECKBOX"):
        return TICKED if ("Checkbox_Checked", "true") in settings else UNTICKED
    if attribute(mark, "type").endswith("FORMDROPDOWN"):
        entries = dict(enumerate(value for name, value in settings if name == "Dropdown_ListEntry"))
        return entries.get(number(dict(settings).get("Dropdown_Selected")), NOT_FILLED)
    return ""
