"""Open-Meteo, AMap and Juhe on one port. `env` points at all three, and Open-Meteo is the one used.

Everywhere it is Friday 2027-01-08, partly cloudy, 21 °C and 40% humid, with light rain tomorrow. The
geocoder has the real one's habits: bare names only, matched by their start, and villages first.
"""

from datetime import date, timedelta

from aiohttp import web

from tests.standins.service import KEY, ServiceStandIn

TODAY = date(2027, 1, 8)
FIELDS = ("name", "admin2", "admin1", "country")
# English names, Chinese names, country code, population. The figures are rough.
PLACES = [
    ("Beijing||Shanxi|China", "北京||山西|中国", "CN", None),
    ("Beijing|Beijing|Beijing|China", "北京市|北京市|北京|中国", "CN", 18_960_000),
    ("Shanghai||Shanghai|China", "上海||上海市|中国", "CN", 22_315_000),
    ("Hangzhou|Hangzhou Shi|Zhejiang|China", "杭州|杭州市|浙江|中国", "CN", 9_236_000),
    ("Chaoyang|Changchun Shi|Jilin|China", "朝阳区|长春市|吉林|中国", "CN", 610_000),
    ("Chaoyang|Beijing|Beijing|China", "朝阳区|北京市|北京|中国", "CN", 3_450_000),
    ("Chaoyang|Chaoyang Shi|Liaoning|China", "朝阳市|朝阳市|辽宁|中国", "CN", 700_000),
    ("Austin|Mower|Minnesota|United States", "", "US", 24_000),
    ("Austin|Travis|Texas|United States", "", "US", 960_000),
    ("Paris|Lamar|Texas|United States", "", "US", 25_000),
    ("Paris|Paris|Île-de-France|France", "巴黎|巴黎|法兰西岛|法国", "FR", 2_138_000),
    ("New York||New York|United States", "", "US", 8_800_000),
    ("Bathinda||Punjab|India", "", "IN", 285_000),
    ("Bath||England|United Kingdom", "", "GB", 94_000),
    ("London||England|United Kingdom", "", "GB", 8_960_000),
    ("London||Ontario|Canada", "", "CA", 420_000),
    ("Berlin||Berlin|Germany", "", "DE", 3_426_000),
    ("Lisbon||Lisbon District|Portugal", "", "PT", 517_000),
    ("Madrid||Madrid|Spain", "", "ES", 3_255_000),
    ("Rome||Lazio|Italy", "", "IT", 2_318_000),
    ("Tokyo||Tokyo|Japan", "东京||东京都|日本", "JP", 9_733_000),
]
AMAP_AREAS = [
    {"province": "北京市", "city": "北京市", "district": [], "adcode": "110000", "level": "市"},
    {"province": "北京市", "city": "北京市", "district": "朝阳区", "adcode": "110105", "level": "区县"},
    {"province": "吉林省", "city": "长春市", "district": "朝阳区", "adcode": "220104", "level": "区县"},
]
CURRENT = {
    "weather_code": 2,
    "temperature_2m": 21.3,
    "relative_humidity_2m": 40,
    "apparent_temperature": 19.8,
    "wind_speed_10m": 11.2,
}


class WeatherStandIn(ServiceStandIn):
    @property
    def env(self):
        urls = {
            f"KIBITZ_{name}_URL": self.url for name in ("OPEN_METEO", "OPEN_METEO_GEOCODING", "AMAP", "JUHE")
        }
        return urls | {"KIBITZ_AMAP_KEY": KEY, "KIBITZ_JUHE_KEY": KEY}

    def routes(self):
        return [
            web.get("/v1/search", _geocode),
            web.get("/v1/forecast", _forecast),
            web.get("/v3/geocode/geo", _amap_geocode),
            web.get("/v3/weather/weatherInfo", _amap_weather),
            web.get("/simpleWeather/query", _juhe),
        ]


def _dates(count):
    return [str(TODAY + timedelta(days)) for days in range(count)]


async def _geocode(request):
    wanted, results = request.query["name"].lower(), []
    for id, (english, chinese, code, population) in enumerate(PLACES):
        names = (chinese if request.query.get("language") == "zh" and chinese else english).split("|")
        if names[0].lower() == wanted or (len(wanted) > 2 and names[0].lower().startswith(wanted)):
            place = dict(zip(FIELDS, names, strict=True)) | {"country_code": code, "population": population}
            place = {field: value for field, value in place.items() if value}
            results.append({"id": id, "latitude": float(id), "longitude": 10.5, **place})
    return web.json_response({"generationtime_ms": 0.5} | ({"results": results} if results else {}))


async def _forecast(request):
    count = int(request.query.get("forecast_days", 7))
    daily = {
        "weather_code": [2, 61, *[0] * 14],
        "temperature_2m_min": [12.4 - day for day in range(16)],
        "temperature_2m_max": [23.2 - day for day in range(16)],
        "precipitation_probability_max": [10, 80, *[0] * 5, *[None] * 9],
    }
    return web.json_response(
        {
            "current": {name: CURRENT[name] for name in request.query["current"].split(",")},
            "daily": {"time": _dates(count)}
            | {name: daily[name][:count] for name in request.query["daily"].split(",")},
        }
    )


def _amap(request, **body):
    if request.query["key"] != KEY:
        return web.json_response({"status": "0", "info": "INVALID_USER_KEY", "infocode": "10001"})
    return web.json_response({"status": "1", "info": "OK", "infocode": "10000"} | body)


async def _amap_geocode(request):
    address = request.query["address"]
    found = [
        area for area in AMAP_AREAS if (area["district"] or area["city"])[:2] == address.rstrip("市区")[-2:]
    ]
    found = [area for area in found if area["city"][:2] in address] or found
    if not found:
        return _amap(request, status="0", info="ENGINE_RESPONSE_DATA_ERROR", infocode="30001")
    return _amap(request, geocodes=[{"country": "中国", **area} for area in found])


async def _amap_weather(request):
    if request.query["extensions"] == "base":
        return _amap(request, lives=[{"weather": "多云", "temperature": "21", "humidity": "40"}])
    casts = [
        {"date": day, "dayweather": "小雨", "nightweather": "晴", "daytemp": "22", "nighttemp": "-3"}
        for day in _dates(4)
    ]
    return _amap(request, forecasts=[{"casts": casts}])


async def _juhe(request):
    city = request.query["city"]
    if request.query["key"] != KEY:
        return web.json_response({"error_code": 10001, "reason": "错误的请求KEY", "result": None})
    if city not in ("北京", "上海", "长春"):
        return web.json_response({"error_code": 207301, "reason": "暂不支持该城市", "result": None})
    future = [{"date": day, "temperature": "-3/22℃", "weather": "小雨转晴"} for day in _dates(5)]
    realtime = {"info": "多云", "temperature": "21", "humidity": "40"}
    return web.json_response(
        {"error_code": 0, "result": {"city": city, "realtime": realtime, "future": future}}
    )
