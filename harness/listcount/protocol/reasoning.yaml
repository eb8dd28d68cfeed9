# The markers that models put around their reasoning: [opening, closing]. Digits between them are never the answer.
# For other markers, give the model's fixture reasoning=("OPENING", "CLOSING").
- ["<think>", "</think>"]                                 # DeepSeek-R1, Qwen3, SmolLM3 and many more
- ["[THINK]", "[/THINK]"]                                 # Magistral
- ["<|channel|>analysis", "<|channel|>final<|message|>"]  # gpt-oss
- ["<|channel>thought", "<channel|>"]                     # Gemma 4
- ["<seed:think>", "</seed:think>"]                       # Seed-OSS
- ["◁think▷", "◁/think▷"]                                 # Kimi-VL
- ["<|START_THINKING|>", "<|END_THINKING|>"]              # Command A
