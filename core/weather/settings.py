"""Where the weather comes from."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, SecretStr, model_validator

from core.services import BaseUrl, chosen_providers


class WeatherSettings(BaseModel):
    weather: str = Field("open-meteo", description="Any of `open-meteo`, `amap` and `juhe`, tried in turn.")
    open_meteo_url: BaseUrl = Field("https://api.open-meteo.com", description="Open-Meteo's forecast server.")
    open_meteo_geocoding_url: BaseUrl = Field(
        "https://geocoding-api.open-meteo.com", description="Open-Meteo's server for place names."
    )
    amap_key: SecretStr = Field(SecretStr(""), description="An AMap key of the Web service type.")
    amap_url: BaseUrl = Field("https://restapi.amap.com", description="AMap's server.")
    juhe_key: SecretStr = Field(SecretStr(""), description="A key for Juhe's weather forecast.")
    juhe_url: BaseUrl = Field("https://apis.juhe.cn", description="Juhe's server.")

    @property
    def weather_providers(self) -> list[str]:
        return chosen_providers(self, "weather", Path(__file__).with_name("providers")) or ["open_meteo"]

    @model_validator(mode="after")
    def _weather_is_usable(self) -> Self:
        _ = self.weather_providers
        return self
