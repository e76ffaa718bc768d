"""Parsers for matrix files and edge lists."""
