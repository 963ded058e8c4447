"""What the console's users should never have to read."""

import re

API_WORDS = re.compile(r"\b(?:subject|image|feature|probe|embedding)s?\b|\w_\w+", re.IGNORECASE)
