"""Runs nmethods in Unicorn, with a runtime and a collector behind them."""
