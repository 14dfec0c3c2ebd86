"""Statistics on plain arrays. Nothing here knows about stores or reports."""
