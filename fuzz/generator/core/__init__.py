"""What all features share. Nothing here imports a feature; `feature.py` says how they plug in."""
