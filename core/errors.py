"""Failures that are put to a person in words."""


class ConfigurationError(Exception):
    """One line that names what is wrong and its fix. Starting again will not help."""


class UserError(Exception):
    """Ends a command or a turn; the message is the reply."""


class OverLimitError(UserError):
    def __init__(self, words: str, already_told: bool) -> None:
        super().__init__(words)
        self.already_told = already_told


class ToolError(Exception):
    """Ends a tool call; the message is advice that the model can act on."""
