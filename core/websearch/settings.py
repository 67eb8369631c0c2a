"""Where web searches go."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, SecretStr, model_validator

from core.services import BaseUrl, chosen_providers


class SearchSettings(BaseModel):
    search: str = Field(
        "",
        description="Any of `ddgs`, `searxng`, `searchapi`, `tavily` and `brave`, tried in turn;"
        " if unset, SearXNG where it has a URL, and otherwise ddgs.",
    )
    searxng_url: BaseUrl = Field("", description="A SearXNG server that has `json` in `search.formats`.")
    searchapi_key: SecretStr = Field(SecretStr(""), description="A SearchApi key.")
    searchapi_url: BaseUrl = Field("https://www.searchapi.io", description="SearchApi's server.")
    tavily_key: SecretStr = Field(SecretStr(""), description="A Tavily key.")
    tavily_url: BaseUrl = Field("https://api.tavily.com", description="Tavily's server.")
    brave_key: SecretStr = Field(SecretStr(""), description="A Brave Search key.")
    brave_url: BaseUrl = Field("https://api.search.brave.com", description="Brave Search's server.")

    @property
    def search_providers(self) -> list[str]:
        # Whoever runs a SearXNG does not want queries to go elsewhere when it is down.
        default = "searxng" if self.searxng_url else "ddgs"
        return chosen_providers(self, "search", Path(__file__).with_name("providers")) or [default]

    @model_validator(mode="after")
    def _search_is_usable(self) -> Self:
        _ = self.search_providers
        return self
