"""What `ttyl mcp`, `ttyl acp` and `ttyl answer` share."""
