"""Face tags as photo libraries keep them, in XMP: `import --tags` reads them, and `tag` writes."""
