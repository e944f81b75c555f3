"""Users' own code: loading it, telling one version of it from another, and running it."""
