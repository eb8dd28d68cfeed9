# The paper's argument, in six steps. The first claim of each leads it. `meaning` is for someone who has not read it.
modes:
  statement: Models fail in different ways.
  meaning: On the same lists, some slip from an odd count to an even one, and others answer too low.
  claims: [modes_differ, parity_drop, no_parity_drop, under_counts, inverted_gap]
input:
  statement: The cause is not token load.
  meaning: Random strings take several times the tokens of words, yet are counted better.
  claims: [random_strings_easier, random_strings_token_load, items_not_chunks]
probe:
  statement: The count survives inside a model that answers wrongly.
  meaning: A linear probe of the model's hidden state still reads the true count.
  claims: [probe_on_wrong_beats_baselines, probe_recovers_count, true_probe_beats_emitted]
lever:
  statement: The same mistake does not have the same fix.
  meaning: Reversing one late block mends some of Qwen's errors, but few of Gemma's.
  claims: [reverse_half_gemma_below_qwen, reverse_half_recovers, scale_sweep_trades_parity, mistral_prediction_miss]
stages:
  statement: Qwen's mode precedes tuning, and OLMo's follows it.
  meaning: Qwen errs in its way as a base model; OLMo only once it is tuned.
  claims: [base_has_parity_drop, tuning_widens_gap, olmo_concentration_grows]
asks:
  statement: Rewording keeps the failure, and enumeration removes it.
  meaning: A model that writes out the items first counts them correctly.
  claims: [paraphrases_keep_drop, tool_frame_keeps_drop, enumeration_removes_failures]
