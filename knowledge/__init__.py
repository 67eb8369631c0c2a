"""Reading, storing and finding documents."""
