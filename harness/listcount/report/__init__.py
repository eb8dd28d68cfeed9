"""The HTML report, the JSON files and the terminal summary."""
