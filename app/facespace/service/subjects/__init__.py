"""Subjects, their images, and known strangers."""

from facespace.service.subjects.catalog import create, get, names, page, save, update

__all__ = ["create", "get", "names", "page", "save", "update"]
