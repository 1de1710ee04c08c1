"""Files of named arrays, whatever the container: which one is the cube, and what it means."""
