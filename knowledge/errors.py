"""Failures that a person can act on."""


class KnowledgeError(Exception):
    """`key` names the wording in the message catalogues, and `values` fill it in."""

    def __init__(self, key: str, /, **values: str | int) -> None:
        super().__init__(key)
        self.key = key
        self.values = values
