"""Which MCP servers there are, and who may use them."""

from pydantic import BaseModel, Field


class McpSettings(BaseModel):
    mcp_config: str = Field("", description='The path of a standard `{"mcpServers": {...}}` file.')
    mcp_chats: str = Field(
        "", description="Chats that may use every MCP server without a grant, by id; `*` for all."
    )
    mcp_timeout: float = Field(60, gt=0, description="Seconds to wait for an MCP server's answer.")
