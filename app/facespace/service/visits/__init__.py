"""Visits: one decision for each person in frames, a clip or a camera's stream."""
