"""Trained models: training, refitting, and choosing the active one."""

from facespace.service.models.catalog import activate, basis_picture, deactivate, discard, get, page

__all__ = ["activate", "basis_picture", "deactivate", "discard", "get", "page"]
