"""What the user gets: text, the report, and draws for ArviZ."""
