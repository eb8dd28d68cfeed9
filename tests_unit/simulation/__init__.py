"""SYNTHETIC models, drawn to match the paper's figures. They test the verdicts, and are never evidence.

panel.py says how each model behaves, and variants.py how each claim can be false. arrays.py draws
evidence from those, writing.py puts it in a real store, and calibration.py judges it over many seeds.
"""
