"""Unknown visitors: the best face of each of their visits, kept until it expires or is named."""
