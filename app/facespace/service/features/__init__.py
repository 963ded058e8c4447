"""A gallery's features: read from photos, stored, recomputed, and indexed in memory."""
