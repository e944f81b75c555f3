"""Running many tasks: on threads or a cluster, and resuming them."""
