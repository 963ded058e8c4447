"""Face regions in an XMP document: the Metadata Working Group's (MWG), and Microsoft's.

RDF can spell a field as an attribute or as an element, and a structure with or without an inner
`rdf:Description`. All of these are read. What is not a region is left as it is.
"""

import copy
import math
import zlib
from collections.abc import Callable, Iterator

from lxml import etree
from lxml.etree import _Element as Element

from facespace.errors import InvalidRequest
from facespace.service.tags.regions import Area, Region
from facespace.store.names import fold

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
_RDF, _MWG, _AREA, _DIMENSIONS = (f"{{{address}}}" for address in _NAMESPACES.values())
# Microsoft's addresses are found with http and with https.
_MICROSOFT = "{*}RegionInfo"
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Facespace">
<rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">
</rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()
# What photo libraries write for a face that nobody has named, and for one that is to be ignored.
_NO_NAMES = {"unknown", "_unknown_", "unconfirmed"}
_IGNORED = {"ignored", "ffffffffffffffff"}
# An area that is larger than this is in pixels, whichever unit it states.
_MOST_AS_FRACTION = 2


class Xmp:
    """An empty `content` gives a new document. `source` names the document in a refusal."""

    def __init__(self, content: bytes, source: str) -> None:
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        is_wide = b"\0" in content[:4]  # UTF-16, in which a zero byte is no padding
        text = content if is_wide else content.strip(b"\0 \t\r\n") or _EMPTY
        try:
            self._tree = etree.fromstring(text, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise InvalidRequest(f"{source} is not well-formed XML: {error.msg}.") from None
        if self._tree.docinfo.doctype:  # type: ignore[union-attr]
            raise InvalidRequest(f"{source} has a DOCTYPE or entities, which XMP doesn't allow.")
        rdf = next(self._tree.iter(f"{_RDF}RDF"), None)
        if rdf is None:
            raise InvalidRequest(f"{source} is not XMP.")
        self._rdf, self._is_declared = rdf, b"<?xml" in text[:8]

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._is_declared)

    @property
    def is_empty(self) -> bool:
        return not len(self._rdf)

    @property
    def has_own_tags(self) -> bool:
        """Whether a person has tagged the photo in this document, or emptied its list."""
        regions = self.regions()
        return any(each.gallery is None for each in regions) if regions else bool(self._lists())

    def regions(self) -> list[Region]:
        """Programs write a face in both ways, so Microsoft's count only for names MWG's lack."""
        regions = [region for _, region in self._mwg_regions()]
        names = {fold(each.name) for each in regions if each.gallery is None}
        items = self._rdf.iterfind(f"*/{_MICROSOFT}//{{*}}Regions/*/{_RDF}li")
        return regions + [each for each in map(_microsoft, items) if fold(each.name) not in names]

    def copy_regions(self, other: "Xmp") -> None:
        for found in other._lists():
            self._new_description().append(copy.deepcopy(found))

    def copy_own_tags(self, other: "Xmp", size: tuple[int, int]) -> None:
        """XMP allows one list, so the galleries' regions that are here move into the copied one."""
        guesses = self.regions()
        self.copy_regions(other)
        self.withdraw(lambda _: True)
        for each in guesses:
            if each.area and each.gallery:
                self.add(each.name, each.area, each.gallery, size)

    def withdraw(self, chosen: Callable[[Region], bool]) -> None:
        """Remove the chosen regions, but never a person's own, and a list that is left empty."""
        for item, region in list(self._mwg_regions()):
            if region.gallery is not None and chosen(region):
                regions = next(item.iterancestors(f"{_MWG}Regions"))
                if not len(_remove(item)):
                    description = _remove(regions)
                    if not len(description) and set(description.attrib) <= {f"{_RDF}about"}:
                        _remove(description)

    def add(self, name: str, area: Area, gallery: str, size: tuple[int, int]) -> None:
        regions = self._rdf.find(f"*/{_MWG}Regions")
        if regions is None:
            regions = _structure(self._new_description(), f"{_MWG}Regions", {})
        if not len(regions):
            regions.set(f"{_RDF}parseType", "Resource")
        fields = _fields(regions)
        if fields.find(f"{_MWG}AppliedToDimensions") is None:  # Immich needs them
            values = {"w": str(size[0]), "h": str(size[1]), "unit": "pixel"}
            _structure(fields, f"{_MWG}AppliedToDimensions", values, _DIMENSIONS)
        bag = _child(_child(fields, f"{_MWG}RegionList"), f"{_RDF}Bag", f"{_RDF}*")
        # digiKam stops reading at the first region without a name.
        nameless = [each for each in bag.iterfind("*") if not _text(each, "Name")]
        values = {"Name": name, "Type": "Face", "Description": _mark(name) + gallery}
        item = _structure(bag, f"{_RDF}li", values, _MWG)
        values = {field: f"{share:.6f}" for field, share in area._asdict().items()}
        _structure(item, f"{_MWG}Area", values | {"unit": "normalized"}, _AREA)
        if nameless:
            nameless[0].addprevious(item)

    def _lists(self) -> list[Element]:
        return self._rdf.findall(f"*/{_MWG}Regions") + self._rdf.findall(f"*/{_MICROSOFT}")

    def _mwg_regions(self) -> Iterator[tuple[Element, Region]]:
        for regions in self._rdf.iterfind(f"*/{_MWG}Regions"):
            size = _numbers(_fields(regions).find(f"{_MWG}AppliedToDimensions"), "wh")
            for item in regions.iterfind(f".//{_MWG}RegionList/*/{_RDF}li"):
                yield item, _mwg(item, size if size and min(size) > 0 else None)

    def _new_description(self) -> Element:
        # All of a document's descriptions must be about the same thing.
        about = next((each.get(f"{_RDF}about", "") for each in self._rdf.iterfind("*")), "")
        return _element(self._rdf, f"{_RDF}Description", {f"{_RDF}about": about})


def _mark(name: str) -> str:
    """The mark holds a checksum of the name, so a name that a person corrects becomes their own."""
    return f"Named by Facespace ({zlib.crc32(name.encode()):08x}) from the gallery "


def _mwg(item: Element, size: list[float] | None) -> Region:
    name, description = _text(item, "Name"), _text(item, "Description")
    numbers = _numbers(_fields(item).find(f"{_MWG}Area"), "xywh")
    if numbers and size and min(numbers[2:]) > _MOST_AS_FRACTION:
        numbers = [number / side for number, side in zip(numbers, size * 2, strict=True)]
    gallery = description.removeprefix(_mark(name)) if description.startswith(_mark(name)) else None
    return Region(
        name if gallery else _real(name),
        Area(*numbers) if numbers and min(numbers[2:]) > 0 else None,
        is_face=_text(item, "Type").lower() in ("face", "") and name.lower() not in _IGNORED,
        shape=size[0] / size[1] if size else None,
        gallery=gallery,
    )


def _microsoft(item: Element) -> Region:
    name = _real(_text(item, "PersonDisplayName"))
    area = None
    match _finite(_text(item, "Rectangle").split(",")):
        case [left, top, w, h] if w > 0 < h:
            area = Area(left + w / 2, top + h / 2, w, h)
    return Region(name, area, is_face=name.lower() not in _IGNORED)


def _real(name: str) -> str:
    return "" if name.lower() in _NO_NAMES else name


def _fields(structure: Element) -> Element:
    inner = structure.find(f"{_RDF}Description")
    return structure if inner is None else inner


def _text(structure: Element, field: str) -> str:
    fields = _fields(structure)
    texts = fields.xpath("@*[local-name()=$f] | *[local-name()=$f]//text()", f=field)
    assert isinstance(texts, list)
    return next(filter(None, (str(each).strip() for each in texts)), "")


def _numbers(structure: Element | None, fields: str) -> list[float] | None:
    return None if structure is None else _finite([_text(structure, each) for each in fields])


def _finite(texts: list[str]) -> list[float] | None:
    try:
        numbers = [float(text.replace(",", ".")) for text in texts]
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def _element(parent: Element, tag: str, attributes: dict[str, str] | None = None) -> Element:
    """A new last child, on a line of its own."""
    element = etree.SubElement(parent, tag, attributes, _NAMESPACES)
    element.text = element.tail = "\n"
    return element


def _child(parent: Element, tag: str, pattern: str | None = None) -> Element:
    found = parent.find(pattern or tag)
    return _element(parent, tag) if found is None else found


def _structure(parent: Element, tag: str, values: dict[str, str], namespace: str = "") -> Element:
    structure = _element(parent, tag, {f"{_RDF}parseType": "Resource"})
    for field, text in values.items():
        try:
            _element(structure, namespace + field).text = text
        except ValueError:
            raise InvalidRequest(f"XML can't hold a character of {text!r}. Rename it.") from None
    return structure


def _remove(element: Element) -> Element:
    """Remove an element, and give its parent."""
    parent = element.getparent()
    assert parent is not None
    parent.remove(element)
    return parent
