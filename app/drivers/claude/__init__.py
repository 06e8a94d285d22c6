"""Driving the interactive Claude Code: prompts go in by its terminal, and events come out by hooks and its transcript."""
