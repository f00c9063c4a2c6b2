"""Sentences, their negations, and the negation graph that encodes them."""
