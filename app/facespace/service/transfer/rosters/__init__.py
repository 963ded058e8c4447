"""A club's own list of members, as CSV or xlsx, which gives subjects their details."""
