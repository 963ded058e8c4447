"""What a process says about itself: its logs and its metrics. Neither holds a name."""
