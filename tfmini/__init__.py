"""tfmini."""
