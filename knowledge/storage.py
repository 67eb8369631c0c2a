"""What this package needs of the database, which `core` owns."""

from collections.abc import Callable
from typing import Protocol, TypeVar, TypeVarTuple

from sqlite_utils import Database

T = TypeVar("T")
Args = TypeVarTuple("Args")


class Storage(Protocol):
    async def read(self, query: Callable[[Database, *Args], T], /, *args: *Args) -> T: ...

    async def write(self, transaction: Callable[[Database, *Args], T], /, *args: *Args) -> T: ...
