"""Work that runs beside the conversations. Every module here is collected at start."""
