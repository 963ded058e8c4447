"""What is done to a face before it is embedded: locating, aligning, exposure and quality."""
