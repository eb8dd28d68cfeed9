"""Arrays in, estimates with intervals out. No I/O."""
