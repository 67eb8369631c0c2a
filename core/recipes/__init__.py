"""Commands made of a prompt, with no code."""
