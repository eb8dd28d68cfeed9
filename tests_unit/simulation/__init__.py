"""SYNTHETIC models, drawn to match the paper's figures. They test the verdicts, and are never evidence.

panel.py is one true panel, random_panel.py draws others, and nulls.py has models that lack the paper's effects.
variants.py says how each claim can be false. arrays.py draws evidence from those,
 writing.py puts it in a real store, and calibration.py judges it over many seeds.
"""
