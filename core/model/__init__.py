"""Talking to OpenAI-compatible services."""
