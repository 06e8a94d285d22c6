"""The one kind of exception that surfaces show as a plain message."""


class TtylError(Exception):
    """Something the user (or the model) can put right. The message names the cause."""
