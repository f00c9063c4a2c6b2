"""Raw text: its words and sentences, and the `Document` that users get back."""
