"""Prediction over files of any size: reads records, resolves them in batches, and writes them."""
