"""The error that stands for a user's mistake."""


class SchedbenchError(ValueError):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""
