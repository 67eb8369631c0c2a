"""Tools and resources from MCP servers."""
