"""Image files: their formats, decoding and thumbnails."""
