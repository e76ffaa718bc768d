"""Output formats for results: terminal text, HTML, JSON, JUnit XML and CSV."""
