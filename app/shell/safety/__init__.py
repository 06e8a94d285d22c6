"""Deciding whether a command may run: parse it, follow what it would do, and judge that."""
