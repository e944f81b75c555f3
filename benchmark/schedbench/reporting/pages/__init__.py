"""The report's chapters. Each module has a function `chapter(results)`.

It is given the results of all suites, and returns None if none of them are its own.
"""

PAGES = ("reproduction", "batch", "learning", "placement", "dispatch")
