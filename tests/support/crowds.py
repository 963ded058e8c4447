"""Large frames with small faces in them, and frames that only resemble such."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from facespace.vision import Box

# Of an LFW photo: the part with the head, and the width of the detector's box in it.
LFW_HEAD, LFW_FACE_WIDTH = (50, 35, 200, 215), 95


def crowd(background, heads, zoom, seed=0):
    """The heads, scaled and strewn over a copy of the background, and where each one lies."""
    photo, random, boxes = background.copy(), np.random.default_rng(seed), []
    rows = max(1, round(math.sqrt(len(heads) * photo.height / photo.width)))
    columns = math.ceil(len(heads) / rows)
    cell = np.array([photo.width / columns, photo.height / rows])
    for place, head in enumerate(heads):
        size = np.rint(np.multiply(head.size, zoom)).astype(int)
        corner = cell * (place % columns, place // columns) + random.uniform(0, cell - size)
        box = Box(*corner.astype(int).tolist(), *size.tolist())
        photo.paste(head.resize((box.width, box.height), Image.Resampling.LANCZOS), (box.x, box.y))
        boxes.append(box)
    return photo, boxes


def lies_in(face, head):
    return face.shared_area(head) > 0.6 * face.area


def brickwork(size, brick=60, seed=0):
    random, wall = np.random.default_rng(seed), Image.new("RGB", size, (190, 185, 175))
    pen, course = ImageDraw.Draw(wall), brick // 3
    for row, top in enumerate(range(0, size[1], course)):
        for left in range(-brick // 2 * (row % 2), size[0], brick):
            colour = random.normal((150, 80, 60), 6) * random.uniform(0.6, 1.3)
            corners = left, top, left + brick - 4, top + course - 4
            pen.rectangle(corners, tuple(colour.astype(int)))
    return wall.filter(ImageFilter.BoxBlur(1))


def foliage(size, leaf=14, seed=0):
    random, hedge = np.random.default_rng(seed), Image.new("RGB", size, (15, 25, 10))
    pen, count = ImageDraw.Draw(hedge), size[0] * size[1] // (2 * leaf**2)
    centres, radii = random.uniform(0, size, (count, 2)), random.uniform(3, leaf, (count, 2))
    colours = random.uniform(0.3, 1.5, (count, 1)) * random.normal((110, 130, 60), 18, (count, 3))
    for centre, radius, colour in zip(centres, radii, colours.astype(int), strict=True):
        pen.ellipse([*(centre - radius), *(centre + radius)], tuple(colour))
    return hedge.filter(ImageFilter.BoxBlur(1))
