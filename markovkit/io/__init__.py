"""Files, tables and matrix formats."""
