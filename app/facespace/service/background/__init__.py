"""A server's background work: every kind of job, their status, and housekeeping."""
