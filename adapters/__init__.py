"""Telegram, Discord and the terminal, each behind `core.platform.Platform`."""
