"""Built-in commands. Every module here is collected at start, as a plugin is."""
