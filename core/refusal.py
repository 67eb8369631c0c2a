"""A tool's failure that both a model and a person may read."""

from core.errors import ToolError
from core.language import DEFAULT, say


class RefusalError(ToolError):
    """`key` names the wording, which is plain text. The model gets it in English."""

    def __init__(self, key: str, /, **values: object) -> None:
        self.key, self.values = key, values
        super().__init__(self.words(DEFAULT))

    def words(self, language: str) -> str:
        return say(language, self.key, **self.values)
