"""Prediction over files of any size: their records in, and each kind of output."""
