"""Tagged photos, made without the product's own code for regions."""

import io
import json
import shutil
import subprocess
from xml.sax.saxutils import quoteattr

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from tests.support.needs import need
from tests.support.photos import encoded, face

SIZE = 520, 300
# Where the heads lie in the upright picture. No turn or mirroring takes one onto another.
HEADS = (20, 10, 158, 178), (200, 120, 338, 288), (370, 20, 508, 188)
NAMESPACES = """xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#"
 xmlns:stDim="http://ns.adobe.com/xap/1.0/sType/Dimensions#"
 xmlns:MP="http://ns.microsoft.com/photo/1.2/"
 xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
 xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/" """


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def stored(upright, orientation):
    """The pixels that this orientation turns into the upright picture."""
    turned = upright.copy()
    turned.info["exif"] = exif_of({6: 8, 8: 6}.get(orientation, orientation)).tobytes()
    turned = ImageOps.exif_transpose(turned)
    turned.info.clear()
    return turned


def photo(people, shot=0, orientation=1, file_format="JPEG", **options):
    canvas = Image.new("RGB", SIZE, (70, 70, 70))
    for person, head in zip(people, HEADS, strict=False):
        canvas.paste(Image.open(io.BytesIO(face(person, shot))).resize((138, 168)), head[:2])
    pixels, exif = stored(canvas, orientation), exif_of(orientation).tobytes()
    if file_format == "HEIC":
        file = io.BytesIO()
        pillow_heif.encode("RGB", pixels.size, pixels.tobytes(), file, exif=exif, **options)
        return file.getvalue()
    return encoded(pixels, file_format, exif=exif, **options)


def corner_and_size(place, orientation=1):
    """A head's left, top, width and height, as fractions of the stored picture."""
    mask = Image.new("L", SIZE)
    mask.paste(255, HEADS[place])
    mask = stored(mask, orientation)
    left, top, right, bottom = mask.getbbox()
    return (np.array([left, top, right - left, bottom - top]) / (mask.size * 2)).tolist()


def mwg(names, orientation=1, size=None):
    """As Lightroom writes them. A name may be a pair of a name and a type."""
    items = ""
    for place, name in enumerate(names):
        name, kind = name if isinstance(name, tuple) else (name, "Face")
        left, top, w, h = corner_and_size(place, orientation)
        if name is not None:
            items += f"""<rdf:li>
            <rdf:Description mwg-rs:Name={quoteattr(name)} mwg-rs:Type="{kind}">
            <mwg-rs:Area stArea:x="{left + w / 2}" stArea:y="{top + h / 2}" stArea:w="{w}"
            stArea:h="{h}"/></rdf:Description></rdf:li>"""
    width, height = size or (SIZE[::-1] if orientation > 4 else SIZE)
    return f"""<mwg-rs:Regions rdf:parseType="Resource">
    <mwg-rs:AppliedToDimensions stDim:w="{width}" stDim:h="{height}" stDim:unit="pixel"/>
    <mwg-rs:RegionList><rdf:Bag>{items}</rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>"""


def microsoft(names, orientation=1):
    items = "".join(
        f'<rdf:li MPReg:PersonDisplayName="{name}" '
        f'MPReg:Rectangle="{str(corner_and_size(place, orientation))[1:-1]}"/>'
        for place, name in enumerate(names)
    )
    return f"""<MP:RegionInfo rdf:parseType="Resource">
    <MPRI:Regions><rdf:Bag>{items}</rdf:Bag></MPRI:Regions></MP:RegionInfo>"""


def packet(body, attributes=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
    <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description rdf:about="" {NAMESPACES} {attributes}>{body}</rdf:Description>
    </rdf:RDF></x:xmpmeta>""".encode()


def exiftool(*arguments):
    need(shutil.which("exiftool"), "needs exiftool")
    line = ["exiftool", "-q", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout


def as_exiftool_reads(*files):
    return json.loads(exiftool("-json", "-struct", "-n", "-warning", "-xmp:all", *files))
