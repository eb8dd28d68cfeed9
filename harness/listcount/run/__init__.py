"""A run, with no pytest in it: its settings, its cases, and the Session that computes and judges them."""
