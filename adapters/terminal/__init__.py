"""The terminal as a private chat with the owner."""
