"""The regression cases that `oopsieve run` replays."""
