"""Thresholds, and the rules that turn estimates into verdicts."""
