"""Tables and marked-up sentences, as strings."""
