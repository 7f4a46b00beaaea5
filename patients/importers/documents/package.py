"""The parts of a Word, Excel or OpenDocument file."""

import posixpath
from urllib.parse import unquote

from patients.importers.archives import open_package
from patients.importers.documents.markup import Element, parse_xml

_XML = (".xml", ".rels")


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = open_package(data)
        self.names = set(self._zip.namelist())
        self.xml_size = sum(part.file_size for part in self._zip.infolist() if part.filename.endswith(_XML))

    def read(self, name: str) -> bytes:
        part = self._zip.getinfo(name)
        return self._zip.open(part).read(part.file_size + 1)

    def xml(self, name: str) -> Element:
        """An empty element for a part that is not there."""
        if name not in self.names or not name.endswith(_XML):
            return parse_xml("<missing/>")
        data = self.read(name)
        return parse_xml(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))

    def targets(self, name: str) -> dict[str, str]:
        """The parts that a part refers to, by their ids and by their types."""
        folder, base = posixpath.split(name)
        return {
            key: posixpath.normpath(posixpath.join(folder, unquote(each.get("Target", "")))).lstrip("/")
            for each in self.xml(f"{folder}/_rels/{base}.rels")
            for key in (each.get("Id", ""), each.get("Type", "").rpartition("/")[2])
        }
