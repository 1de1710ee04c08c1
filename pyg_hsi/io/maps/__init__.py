"""Writers of maps and their sidecars."""
