"""The embedders that users bring: adding one, with its population, and listing and removing."""
