"""What Ray refuses, ignores or cannot schedule."""
