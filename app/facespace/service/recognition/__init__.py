"""Questions to a gallery: identify, verify, compare and audit."""
