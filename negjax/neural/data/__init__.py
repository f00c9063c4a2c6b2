"""Sentences as arrays: vocabularies, word vectors and padded, bucketed batches."""
