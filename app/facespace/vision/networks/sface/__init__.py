"""SFace, the default embedder."""
