"""The way in to every model: retries, and the fallback in an outage."""

import logging
import time
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from core.model.failures import ServiceError
from core.model.messages import Completion, ModelError, ModelRequest, Usage
from core.model.model import Bill, Model
from core.model.patience import Patience
from core.model.service import Service
from core.model.settings import Endpoint, ModelSettings
from core.services import listed_in

log = logging.getLogger(__name__)

DOWN_SECONDS = 60  # How long calls go straight to the fallback.


class ModelClient:
    """Fails only with `ModelError`."""

    def __init__(self, settings: ModelSettings) -> None:
        self._timeout = settings.model_timeout
        self._patience = Patience(settings.model_retries)
        self._services: list[Service] = []
        self._models: dict[str, Model] = {}
        if main := settings.main_endpoint():
            service = self._service(main)
            for name in [main.model, *listed_in(settings.other_models)]:
                self._models[name] = Model(replace(main, model=name), service, settings)
        spare = settings.fallback_endpoint()
        self._fallback = Model(spare, self._service(spare), settings) if spare else None
        ear = settings.transcription_endpoint()
        self._transcribe = partial(self._service(ear).transcribe, ear.model) if ear else None

        self.configured = main is not None
        self.can_transcribe = ear is not None
        self.choices = tuple(self._models)
        default = self._models[main.model] if main else None
        self.context_tokens = default.context_tokens if default else 0
        self.max_tokens = default.max_tokens if default else 0

    def prepare(self) -> None:
        """Load the SDK now, which takes half a second, rather than during the first call."""
        if self._services:
            self._services[0].prepare()

    async def complete(self, request: ModelRequest) -> Completion:
        if not self.configured:
            raise ModelError("key", "No model is set. Run `kibitz setup`.", Usage())
        # A chat may have picked a model that the owner has since withdrawn.
        model, bill = self._models.get(request.model) or self._models[self.choices[0]], Bill()
        try:
            if self._fallback:
                return await self._with_fallback(model, self._fallback, request, bill)
            return await self._patience.retry(partial(model.complete, request, bill))
        except ServiceError as error:
            raise ModelError(error.kind, str(error), bill.usage) from None

    async def transcribe(self, name: str, data: bytes) -> str:
        if not self._transcribe:
            raise ModelError("refused", "KIBITZ_TRANSCRIPTION_MODEL is not set.", Usage())
        # Services go by the ending alone, and do not know Telegram's for Ogg.
        ending = PurePath(name).suffix.lower()
        name = "audio" + (".ogg" if ending in ("", ".oga", ".opus") else ending)
        try:
            return await self._patience.retry(partial(self._transcribe, name, data))
        except ServiceError as error:
            raise ModelError(error.kind, str(error), Usage()) from None

    async def close(self) -> None:
        for service in self._services:
            await service.close()

    def _service(self, endpoint: Endpoint) -> Service:
        self._services.append(Service(endpoint, self._timeout))
        return self._services[-1]

    async def _with_fallback(
        self, model: Model, spare: Model, request: ModelRequest, bill: Bill
    ) -> Completion:
        brief = Patience(min(self._patience.retries, 2), longest_wait=2, silences=0)

        async def ask_first_choice(patience: Patience) -> Completion:
            completion = await patience.retry(partial(model.complete, request, bill))
            model.down_until = 0
            return completion

        if time.monotonic() >= model.down_until:
            if was_down := model.down_until > 0:  # This call finds out whether it is back; others go round.
                model.down_until = time.monotonic() + DOWN_SECONDS
            try:
                return await ask_first_choice(Patience(0) if was_down else brief)
            except ServiceError as error:
                if error.kind in ("refused", "too_long") and error.status != 404:  # 404: a retired model.
                    raise
                model.down_until = time.monotonic() + DOWN_SECONDS
                log.warning("%s is down, so %s takes over: %s", model.name, spare.name, error)
        try:
            return await self._patience.retry(partial(spare.complete, request, bill))
        except ServiceError as error:
            log.warning("The fallback %s failed too: %s", spare.name, error)
            return await ask_first_choice(brief)
