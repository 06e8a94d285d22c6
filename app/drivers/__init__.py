"""Who thinks: a model API, or Claude Code."""
