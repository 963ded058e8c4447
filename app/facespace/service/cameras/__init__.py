"""`facespace watch`: its file, its cameras' health, and the outlets that get their events."""
