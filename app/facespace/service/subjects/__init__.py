"""Subjects, their images, and known strangers."""

from facespace.service.subjects.catalog import create, get, merge_into, names, page, update

__all__ = ["create", "get", "merge_into", "names", "page", "update"]
