"""Text that users give or get: it is checked on the way in, and stays text on the way out."""
