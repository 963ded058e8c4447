"""Why a photo or a network could not be read. Each message gives the cause and the cure."""


class PhotoError(Exception):
    """The fault lies in the bytes that were sent."""


class UnsupportedImage(PhotoError):
    """The file is empty, or not an image in one of the formats that are read."""


class DamagedImage(PhotoError):
    """The file begins as an image, but is cut off or corrupt."""


class ImageTooLarge(PhotoError):
    """The header declares more pixels than the limit."""


class TooManyFaces(PhotoError):
    """The photo shows more faces than one request may hold."""


class NetworksUnavailable(Exception):
    """A network's file could not be fetched or read."""


class InvalidNetwork(Exception):
    """A user's file is not a network from an aligned face to a vector."""
