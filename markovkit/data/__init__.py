"""States, labeled arrays, sequences and edge lists."""
