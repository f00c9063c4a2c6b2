"""Renders tables, marked-up sentences, diagrams, pages and plots, as strings or bytes."""
