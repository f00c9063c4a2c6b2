"""Timings of the code that training runs. They need the checkout, and are not installed."""
