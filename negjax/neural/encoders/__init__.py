"""Pretrained encoders of the BERT and RoBERTa families: their files, and what a model keeps."""
