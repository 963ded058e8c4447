"""Splits of labelled faces, and the figures that are measured on them."""
