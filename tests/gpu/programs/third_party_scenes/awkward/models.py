"""What torch.compile generates for a training step of small models from transformers."""

import torch
import transformers

from ..common import BF16, data, integers
from ..inductor import compiled

SIZES = {"vocab_size": 131, "hidden_size": 48, "intermediate_size": 100, "num_hidden_layers": 1}


def train(model, dtype):
    model = model.to(dtype).cuda().train()
    tokens = integers(0, 131, 3, 13)
    kept = (torch.arange(13) < torch.tensor([[13], [1], [8]])).cuda()
    compiled(lambda: model(input_ids=tokens, attention_mask=kept, labels=tokens.masked_fill(~kept, -100)).loss)


def scene_llama():
    config = transformers.LlamaConfig(**SIZES, num_attention_heads=4, num_key_value_heads=2, use_cache=False)
    train(transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager"), BF16)


def scene_bert():
    config = transformers.BertConfig(**SIZES, num_attention_heads=3, max_position_embeddings=20)
    train(transformers.AutoModelForMaskedLM.from_config(config, attn_implementation="eager"), torch.float32)


def scene_vision_transformer():
    config = transformers.ViTConfig(**SIZES, num_attention_heads=3, image_size=21, patch_size=7, num_labels=5)
    model = transformers.AutoModelForImageClassification.from_config(config).cuda().train()
    images, labels = data(3, 3, 21, 21), integers(0, 5, 3)
    compiled(lambda: model(pixel_values=images, labels=labels).loss)
