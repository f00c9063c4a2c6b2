"""Makes the tiny random encoders beside this file, and records what Transformers computes.

pip install transformers torch && python -m tests.neural.encoders.make
"""

import json
from pathlib import Path

import tokenizers
import torch
import transformers

from tests.helpers import sample

TEXTS = ["Nobody unlocked the door.", "No."]
SIZES = {
    "vocab_size": 400,
    "hidden_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 20,
}


def save(name, model, tokenizer):
    folder = Path(__file__).with_name(name)
    with torch.no_grad():
        for weights in model.parameters():  # Biases and norms too, or they could go unread.
            weights += 0.2 * torch.randn_like(weights)
    model.eval().save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    cases = []
    for text in TEXTS:
        ids = tokenizer.encode(text).ids
        states = model.base_model(torch.tensor([ids])).last_hidden_state[0]
        cases.append(
            {"ids": ids, "states": [[round(x, 6) for x in row] for row in states.tolist()]}
        )
    (folder / "expected.json").write_text(json.dumps(cases) + "\n")


def main():
    torch.manual_seed(1)
    corpus = [" ".join(sentence.forms) for sentence in sample("train", longest=99)]

    bert = tokenizers.BertWordPieceTokenizer()
    bert.train_from_iterator(corpus, vocab_size=SIZES["vocab_size"])
    ends = [(token, bert.token_to_id(token)) for token in ("[SEP]", "[CLS]")]
    bert.post_processor = tokenizers.processors.BertProcessing(*ends)
    config = transformers.BertConfig(**SIZES, max_position_embeddings=32)
    save("bert", transformers.BertModel(config), bert)

    roberta, special = tokenizers.ByteLevelBPETokenizer(), ["<s>", "<pad>", "</s>"]
    roberta.train_from_iterator(corpus, vocab_size=SIZES["vocab_size"], special_tokens=special)
    roberta.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    config = transformers.RobertaConfig(**SIZES, max_position_embeddings=34, layer_norm_eps=1e-5)
    save("roberta", transformers.RobertaForTokenClassification(config), roberta)


if __name__ == "__main__":
    main()
