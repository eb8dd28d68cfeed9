"""The pytest plugin: hooks that adapt pytest to a Session.

The process that the user started computes the evidence and writes the report. With xdist, its workers collect and
judge, and only ever read the store.
"""

pytest_plugins = [
    "listcount.plugin.options",
    "listcount.plugin.collection",
    "listcount.plugin.outcomes",
    "listcount.plugin.controller",
]
