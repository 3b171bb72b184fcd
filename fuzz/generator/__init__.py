"""Random programs, build options and schedules, all drawn from one source of choices.

Programs are composed of features. `core/` holds what all features share, `features/` holds the features, and
`mixes.py` lists and weighs them. `programs.py` draws the model's programs, and `jdk/` draws those for real JDKs.
"""
