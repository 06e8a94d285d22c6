"""Widgets draw a view model and post messages. They do no I/O."""
