"""Saving a trained network twice, for transformers and for CTranslate2, and loading it again."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.specs import TransformerSpec
from safetensors.torch import load_file, save
from torch import nn

from harness.core.files import write_json
from systems.translation.decoding.settings import Decoding
from systems.translation.engines.search import CTRANSLATE2_FOLDER
from systems.translation.network import Network
from systems.translation.options import TranslatorOptions
from systems.translation.vocabulary import BOS, EOS, PAD, SPECIALS, UNK, Vocabulary

_TOKEN_IDS = {"bos_token_id": BOS, "pad_token_id": PAD, "eos_token_id": EOS, "decoder_start_token_id": EOS}


def export(network: Network, vocabulary: Vocabulary, prefix: list[int], folder: Path) -> None:
    _for_transformers(network, prefix, folder)
    _for_ctranslate2(network, vocabulary, folder / CTRANSLATE2_FOLDER)


def load_network(options: TranslatorOptions, folder: Path) -> Network:
    """Ready to translate."""
    size = json.loads((folder / "config.json").read_bytes())["vocab_size"]
    unwritten = json.loads((folder / "generation_config.json").read_bytes())["suppress_tokens"]
    outputs = np.union1d(np.setdiff1d(np.arange(size), unwritten), np.arange(len(SPECIALS)))
    with torch.random.fork_rng([]):
        network = Network(options, np.full((size, 2), -1), outputs)
    load_weights(network, folder)
    return network.eval().requires_grad_(False)


def load_weights(network: Network, folder: Path) -> None:
    weights = load_file(folder / "model.safetensors")
    network.load_state_dict({name.removeprefix("model."): weight for name, weight in weights.items()})


def _for_transformers(network: Network, prefix: list[int], folder: Path) -> None:
    options, size = network.options, network.shared.num_embeddings
    weights = {f"model.{name}": weight for name, weight in network.state_dict().items()}
    (folder / "model.safetensors").write_bytes(save(weights, metadata={"format": "pt"}))
    config = {
        "architectures": ["M2M100ForConditionalGeneration"],
        "model_type": "m2m_100",
        "vocab_size": size,
        "d_model": options.width,
        "max_position_embeddings": len(network.sinusoids),
        "activation_function": "relu",
        "scale_embedding": True,
        "tie_word_embeddings": True,
        "dropout": options.dropout,
        "attention_dropout": options.attention_dropout,
        **_TOKEN_IDS,
    }
    for side, layers in (("encoder", options.encoder_layers), ("decoder", options.decoder_layers)):
        config[f"{side}_layers"] = layers
        config[f"{side}_attention_heads"] = options.heads
        config[f"{side}_ffn_dim"] = options.feed_forward
        config[f"{side}_layerdrop"] = 0.0
    write_json(folder / "config.json", config)
    # Training gave no probability to tokens outside `outputs`, so generation must not either.
    unwritten = set(range(size)) - set(network.outputs.tolist()) | {BOS, PAD, UNK}
    generation = {
        "num_beams": options.beam,
        **(
            {"length_penalty": Decoding.untuned(options).length_penalty, "early_stopping": True}
            if options.beam > 1
            else {}
        ),
        "max_length": options.max_tokens,
        "forced_bos_token_id": prefix[0] if prefix else None,
        "suppress_tokens": sorted(unwritten),
        "renormalize_logits": True,
        **_TOKEN_IDS,
    }
    write_json(folder / "generation_config.json", generation)


@torch.no_grad()
def _for_ctranslate2(network: Network, vocabulary: Vocabulary, folder: Path) -> None:
    options, table = network.options, network.shared.weight.detach()
    spec = TransformerSpec.from_config((options.encoder_layers, options.decoder_layers), options.heads)
    spec.encoder.embeddings[0].weight = table.numpy()
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = table[network.outputs].numpy()
    for stack_spec, stack in ((spec.encoder, network.encoder), (spec.decoder, network.decoder)):
        stack_spec.position_encodings.encodings = network.sinusoids.numpy()
        _set_norm(stack_spec.layer_norm, stack.layer_norm)
        for layer_spec, layer in zip(stack_spec.layer, stack.layers, strict=True):
            _set_layer(layer_spec, layer)
    spec.register_source_vocabulary(vocabulary.pieces)
    spec.register_target_vocabulary([vocabulary.pieces[index] for index in network.outputs.tolist()])
    spec.config.decoder_start_token = SPECIALS[EOS]
    spec.config.layer_norm_epsilon = network.encoder.layer_norm.eps
    spec.validate()
    spec.optimize(None if options.precision == "fp32" else "int8")
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))


def _set_layer(spec: Any, layer: Any) -> None:
    own = layer.self_attn
    _set_norm(spec.self_attention.layer_norm, layer.self_attn_layer_norm)
    _set_linear(spec.self_attention.linear[0], own.q_proj, own.k_proj, own.v_proj)
    _set_linear(spec.self_attention.linear[1], own.out_proj)
    if cross := getattr(layer, "encoder_attn", None):
        _set_norm(spec.attention.layer_norm, layer.encoder_attn_layer_norm)
        _set_linear(spec.attention.linear[0], cross.q_proj)
        _set_linear(spec.attention.linear[1], cross.k_proj, cross.v_proj)
        _set_linear(spec.attention.linear[2], cross.out_proj)
    _set_norm(spec.ffn.layer_norm, layer.final_layer_norm)
    _set_linear(spec.ffn.linear_0, layer.fc1)
    _set_linear(spec.ffn.linear_1, layer.fc2)


def _set_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = norm.weight.detach().numpy(), norm.bias.detach().numpy()


def _set_linear(spec: Any, *fused: nn.Linear) -> None:
    spec.weight = torch.cat([linear.weight for linear in fused]).numpy()
    spec.bias = torch.cat([linear.bias for linear in fused]).numpy()
