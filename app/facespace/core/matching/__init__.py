"""A gallery in memory: searching it, and finding its mistakes."""
