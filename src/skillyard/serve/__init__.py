"""Skills over MCP."""
