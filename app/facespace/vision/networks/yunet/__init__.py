"""YuNet, the face detector."""
