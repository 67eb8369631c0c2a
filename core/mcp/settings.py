"""Which MCP servers there are, and who may use them."""

import re

from pydantic import BaseModel, Field


class McpSettings(BaseModel):
    mcp_config: str = Field("", description='The path of a standard `{"mcpServers": {...}}` file.')
    mcp_chats: str = Field(
        "", description="Chats that may use every MCP server without a grant, by id; `*` for all."
    )
    mcp_timeout: float = Field(60, gt=0, description="Seconds to wait for an MCP server's answer.")

    def mcp_open_to(self, chat: str) -> bool:
        """Whether `chat`, such as "telegram:-100", needs no grant."""
        listed = re.findall(r"[^,，\s]+", self.mcp_chats.lower())
        return not {"*", chat, chat.partition(":")[2]}.isdisjoint(listed)
