"""Results as documents, figures and files for other tools."""
