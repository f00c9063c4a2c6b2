"""Turns finished runs into tables, significance tests, box plots and an error analysis."""
