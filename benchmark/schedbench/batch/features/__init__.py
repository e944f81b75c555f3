"""What each kind of network sees of the queue and the machine."""
