"""Golden files: serialization, comparison and storage."""
