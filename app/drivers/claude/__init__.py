"""Driving the interactive Claude Code: messages go in by its terminal, events come out by hooks and its transcript."""
