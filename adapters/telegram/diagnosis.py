"""Why Telegram may be silent, with the fix, for logs, health and `kibitz doctor`."""

from adapters.telegram.api import ConflictError, Json, Lane, TokenRejectedError, identify
from core.platform import Finding, PlatformError

BAD_TOKEN = (
    "Telegram rejected TELEGRAM_BOT_TOKEN. Copy it again from @BotFather (/token), "
    "and check TELEGRAM_API_URL if it is set."
)
BAD_WEBHOOK = (
    "Telegram refused KIBITZ_WEBHOOK_URL ({reason}). Use a public HTTPS address on port 443, 80, 88 or 8443."
)
PRIVACY_MODE = (
    "Telegram's privacy mode is on, so @mentions may not reach the bot in groups where it is not an admin. "
    "Make it an admin, or send /setprivacy to @BotFather, choose Disable, then remove it and add it again."
)
OTHER_POLLER = (
    "Another program, or a kibitz that is already running, is polling Telegram with this token. "
    "Only one can: stop the other, or give this one a bot of its own from @BotFather."
)
OTHER_WEBHOOK = (
    "Telegram sends this bot's messages to another webhook. Stop the program that set it, "
    "open https://api.telegram.org/bot<token>/deleteWebhook, or give kibitz a bot of its own."
)
NOT_POLLED = "No webhook is taking them. A second poller would show in the running bot's log."


def in_privacy_mode(me: Json) -> bool:
    return me.get("can_read_all_group_messages") is False


def problem_of(failure: PlatformError) -> str:
    if isinstance(failure, TokenRejectedError):
        return BAD_TOKEN
    if isinstance(failure, ConflictError):
        return OTHER_WEBHOOK if "webhook" in str(failure).lower() else OTHER_POLLER
    return f"Telegram cannot be reached ({failure}). Check the network, and TELEGRAM_API_URL if it is set."


def webhook_problem(info: Json, url: str) -> str:
    if info.get("url") and info["url"] != url:
        return OTHER_WEBHOOK
    if info.get("url") and info.get("pending_update_count") and (reason := info.get("last_error_message")):
        return (
            f"Telegram cannot deliver to KIBITZ_WEBHOOK_URL ({reason}). Check the proxy and its certificate."
        )
    return ""


async def diagnose(lane: Lane, webhook_url: str, may_poll: bool) -> list[Finding]:
    try:
        me = await identify(lane)
    except PlatformError as failure:
        return [Finding("Telegram token", False, problem_of(failure))]
    polls = may_poll and not webhook_url
    private, problem = in_privacy_mode(me), await _delivery_problem(lane, webhook_url, polls)
    sound = "Nothing else is taking them." if polls or webhook_url else NOT_POLLED
    return [
        Finding("Telegram token", True, f"The bot is @{me['username']}."),
        Finding("Telegram privacy mode", not private, PRIVACY_MODE if private else "Off."),
        Finding("Telegram updates", not problem, problem or sound),
    ]


async def _delivery_problem(lane: Lane, webhook_url: str, polls: bool) -> str:
    try:
        if not polls:
            return webhook_problem(await lane.fetch("getWebhookInfo", dict), webhook_url)
        # Without an offset nothing is confirmed. The newer poll wins, so a rival shows itself
        # only by coming back while this one waits.
        await lane.fetch("getUpdates", list, limit=1, timeout=2)
    except PlatformError as failure:
        return problem_of(failure)
    return ""
