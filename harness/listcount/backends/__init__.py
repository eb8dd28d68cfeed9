"""Where models and corpora come from: folders, the Hub and servers; and whether a model fits this machine."""
