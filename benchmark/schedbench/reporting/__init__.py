"""Results as markdown and figures."""
