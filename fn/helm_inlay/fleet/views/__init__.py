"""What each chart gets, at one revision or between two."""
