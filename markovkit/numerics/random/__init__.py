"""Counter-based random streams, variates and path simulation."""
