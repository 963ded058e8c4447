"""Subjects, their images, and known strangers."""

from facespace.service.subjects.catalog import create, get, named, names, page, rename

__all__ = ["create", "get", "named", "names", "page", "rename"]
