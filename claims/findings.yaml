# The paper's argument, in six steps. The first claim of each leads it.
modes:
  statement: Models fail in different ways.
  claims: [modes_differ, parity_drop, no_parity_drop, under_counts, inverted_gap]
input:
  statement: The cause is not token load.
  claims: [random_strings_easier, random_strings_token_load, items_not_chunks]
probe:
  statement: The count survives inside a model that answers wrongly.
  claims: [probe_on_wrong_beats_baselines, probe_recovers_count, true_probe_beats_emitted]
lever:
  statement: The same mistake does not have the same fix.
  claims: [reverse_half_gemma_below_qwen, reverse_half_recovers, scale_sweep_trades_parity, mistral_prediction_miss]
stages:
  statement: Qwen's mode precedes tuning, and OLMo's follows it.
  claims: [base_has_parity_drop, tuning_widens_gap, olmo_concentration_grows]
asks:
  statement: Rewording keeps the failure, and enumeration removes it.
  claims: [paraphrases_keep_drop, tool_frame_keeps_drop, enumeration_removes_failures]
