"""The features that programs are composed of. `core/feature.py` says how to write one, and `mixes.py` lists them."""
