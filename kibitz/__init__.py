"""All that a plugin may import."""

from core.command import command
from core.context import Context
from core.errors import ToolError, UserError
from core.events import Button, File, Reply
from core.markdown import plain
from core.model.messages import Completion, ModelRequest
from core.registry import middleware
from core.tool import ToolUse, tool

__all__ = [
    "Button",
    "Completion",
    "Context",
    "File",
    "ModelRequest",
    "Reply",
    "ToolError",
    "ToolUse",
    "UserError",
    "command",
    "middleware",
    "plain",
    "tool",
]
