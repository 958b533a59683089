"""Architectures of each kind: how they share work, and the settings of a tiny model."""

EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
WINDOW = {"sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]}
LLAMA4 = EXPERTS | {"intermediate_size_mlp": 32, "no_rope_layers": [1, 0]}
TREE, STATES, PADDED = "prefix-tree", "saved states", "padded batches"
FAMILIES = {
    "qwen3_moe": (TREE, EXPERTS | {"moe_intermediate_size": 16, "num_key_value_heads": 2}),
    "gpt_oss": (TREE, EXPERTS | WINDOW),
    "llama4_text": (TREE, LLAMA4 | {"attention_chunk_size": 9}),
    "gemma3_text": (TREE, WINDOW),
    "lfm2": (TREE, {"full_attn_idxs": [1]}),
    "qwen3_5_text": (TREE, {
        "layer_types": ["linear_attention", "full_attention"], "linear_key_head_dim": 8,
        "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 4,
    }),
    "bamba": (TREE, {
        "attn_layer_indices": [1], "mamba_n_heads": 8, "mamba_n_groups": 2, "mamba_d_state": 4,
        "mamba_chunk_size": 16,
    }),
    "bloom": (STATES, {}),
    "mamba": (TREE, {}),
    "jamba": (TREE, {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2}),
    "rwkv": (PADDED, {"attention_hidden_size": 32, "context_length": 128}),
}  # fmt: skip
