"""Each module has `NAME` and `async def search(ctx, query) -> list[Result]`."""
