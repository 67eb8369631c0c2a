"""The agent, which knows no platform."""
