"""Nameless faces in the pictures of visits: grouped by person, and erased with a person."""
