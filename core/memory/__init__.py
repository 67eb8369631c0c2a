"""What each conversation remembers."""
