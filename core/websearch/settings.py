"""Where web searches go."""

from pydantic import BaseModel


class SearchSettings(BaseModel):
    pass
