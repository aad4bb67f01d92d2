"""The grid of ahcal, for the scripts that read its events by themselves."""

LAYERS, SIDE, PITCH_MM, LAYER_MM = 40, 18, 40.3, 30.0
