"""A subject is what oopsieve tests: its own model of the compiler, or some real JDKs.

`model/` and `jdk/` never import each other, and files with the same name do the same job in both:

    plan.py      turns what the user asked for into a plan
    subject.py   implements `Subject`, which is all that a campaign sees
    trial.py     generates and runs programs in a worker
    triage.py    confirms and reduces a failure
    causes.py    decides whether two failures are one bug
    coverage.py  lists what a campaign can exercise
    judge.py     implements `Judge`, which replays or reduces one saved case

The modules beside the two folders work on either subject.
"""
