"""Each module has `NAME` and `async def forecast(ctx, place) -> Report`."""
