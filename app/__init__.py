"""A terminal agent whose commands never hang on a question."""

__version__ = "0.1.0"
