"""Models apart from their weights: how sentences become a network's input, and its output answers.

The graph parser is one model. The two-pass parser is two, the second answering the first.
"""
