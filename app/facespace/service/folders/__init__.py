"""Folders of unlabelled photos on this machine: who is in them, and who recurs."""
