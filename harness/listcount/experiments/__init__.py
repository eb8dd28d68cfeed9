"""One class for each kind of evidence: how it is computed, and how it is read from the store."""
