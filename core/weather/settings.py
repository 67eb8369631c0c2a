"""Where the weather comes from."""

from pydantic import BaseModel


class WeatherSettings(BaseModel):
    pass
