# The plain words that the report uses in place of internal names. No verdict depends on this file.

# name | definition. A name in braces is that bound of `rules.modes` in thresholds.yaml.
classes:
  parity: odd-to-even drop | long lists are counted better at even lengths, and odd ones get a nearby even answer
  under-count: under-counting | over {under_count:.0%} of the wrong answers are too low
  collapse: one fixed answer | over {collapse:.0%} of the lists of 10 to 15 items get the same answer

# The sets of replies that can be explored.
asks:
  default: the paper's question
  count_entries: reworded as “Count the entries”
  how_many: reworded as “How many words”
  cardinality: reworded as “cardinality”
  enumerate_then_answer: list the items, then answer
  tool_arguments: as a tool's arguments
  warehouse: in an inventory paragraph
  filler: after filler text
  multi_word: two-word items
  second_pool: a second pool of words
  residuals: the probe's lists
  padded: lists padded with extra tokens
  plain_prompt: with no chat template
  own_settings: with the checkpoint's own settings

# For each claim, a `title`, and for each of its measures: name | definition.
# A difference goes on with its two sides: | first | second. There, {key} stands for the key in measure[key].
claims:
  # Error modes
  modes_differ:
    title: The models fall into distinct classes of error
    parity: Odd-to-even margin | The weakest of the four signs of an odd-to-even drop, each counted from its bound. Above 0, the model has all four.
    too_low: &too_low Wrong answers that are too low | The share of wrong integers that are below the true count.
    gap: &gap Even–odd gap | Accuracy on lists of 10, 12 and 14 items, less that on 11, 13 and 15. | even lengths | odd lengths
  parity_drop:
    title: Odd lengths slip to even answers
    gap: *gap
    near_evens: &near_evens Slips to a nearby even number | The share of wrong integers at 11, 13 and 15 items that are even and at most 3 away. A guess gives about 0.25.
    beyond_ceiling: &beyond_ceiling Gap beyond a ceiling | The part of the gap that one step down in accuracy cannot explain. A model that never answers above 12 has a gap, but none of this.
    beyond_decline: &beyond_decline Gap beyond a steady decline | The gap, less what a steady fall of accuracy with length adds to it.
  parity_drop_weakens_at_72b:
    title: The drop is weaker in Qwen 72B
    gap_lost: Gap lost at 72B | A smaller Qwen's even–odd gap, less that of Qwen 72B. | {key} | qwen_72b
    even_neighbours_lost: Even neighbours lost at 72B | The share of wrong integers that are even and off by one, in a smaller Qwen less in Qwen 72B. | {key} | qwen_72b
    gap_72b: Even–odd gap of Qwen 72B | Its accuracy on lists of 10, 12 and 14 items, less that on 11, 13 and 15. | even lengths | odd lengths
  no_parity_drop:
    title: Even and odd lengths are equally hard
    gap: *gap
  mid_range_concentration:
    title: Wrong answers pile on a few mid-range numbers
    top_wrongs: Share of the top mid-range answers | The share of wrong integers that the few commonest mid-range ones take.
  inverted_gap:
    title: Odd lengths are easier than even ones
    gap: *gap
  under_counts:
    title: Wrong answers are too low
    too_low: *too_low
  mixed_direction:
    title: Wrong answers go both ways
    too_low: *too_low
    too_high: Wrong answers that are too high | The share of wrong integers that are above the true count.
  adjacent_cells_separate:
    title: Accuracy falls from 10 items to 11
    drop: Fall from 10 to 11 items | Accuracy on ten common words, less that on eleven. | 10 items | 11 items
    accuracy_at_10: Accuracy at 10 items | On lists of common words.
    accuracy_at_11: Accuracy at 11 items | On lists of common words.
    signed_error: Mean error by length | The answer less the true count, on common words.
  fixed_answer_collapse:
    title: Long lists get one fixed answer
    top_answer: Share of the top answer | The share of integers on lists of 10 to 15 items that the commonest mid-range one takes.
  lineage_over_scale:
    title: Family predicts the error better than size
    gap_over_olmo: Gap over OLMo's | A model's even–odd gap, less that of OLMo, which is about as large a model. | {key} | olmo_32b
    r1_keeps_parity: R1-Distill keeps the drop | The lesser odd-to-even margin of Qwen 32B and R1-Distill. Above 0, both have the drop.
    gemma_9b_changes_class: Gemma 9B lacks the drop | Above 0, Gemma 27B has the odd-to-even drop and Gemma 9B has not.
  audit_repetition_penalty:
    title: The gap does not depend on a repetition penalty
    change: Change in the gap | The even–odd gap under the checkpoint's own generation settings, less that with none. | own settings | none
    gap: *gap

  # Input-side controls
  random_strings_easier:
    title: Random strings are easier than words
    advantage: &advantage Advantage of random strings | Accuracy on lists of random strings, less that on common words. | random strings | common words
  random_strings_token_load:
    title: Random strings take more tokens
    ratio: Token ratio | Tokens for a random string over tokens for a common word, in lists of 15.
  items_not_chunks:
    title: The model counts items, not words
    items: Answers that count the items | The share that are right, on an even number of two-word items.
    chunks: Answers that count the words | The share that give the number of words, on the same lists.
    filler_effect: Effect of filler text | Accuracy after an unrelated paragraph, less that without it. | with filler | without
  odd_chunks_fall_on_even:
    title: Odd numbers of two-word items get even answers
    neither: Even answers that are neither count | The share that are even, and count neither the items nor the words.
    twelve_for_eleven: Answers of 12 for 11 items | Their share, on lists of eleven two-word items.
  audit_second_pool:
    title: The effect is there on other words too
    advantage: *advantage
    gap: *gap

  # Probes
  probe_recovers_count:
    title: A probe reads the count from the last layer
    probe: &probe Probe accuracy | How often a linear read-out of the model's last hidden state rounds to the true count, on lists that it was not fitted on.
    over_model: Probe's lead over the model | The probe's accuracy, less that of the model's own answers to the same lists. | probe | model
    model: Model accuracy | How often the model's own answer is right, on the probe's lists.
    transfer: Probe accuracy on other lists | The probe fitted on common words, tried on another kind of item.
  probe_on_wrong_beats_baselines:
    title: The probe is right where the model is wrong
    over_permuted: Lead over shuffled labels | Where the model is wrong, the probe's accuracy less that of one fitted to shuffled counts. | probe | shuffled labels
    over_majority: Lead over the commonest count | Where the model is wrong, the probe's accuracy less that of always giving the commonest count. | probe | commonest count
    probe: Probe accuracy on wrong answers | How often a linear read-out of the last hidden state gives the true count, where the model does not.
    permuted: Accuracy with shuffled labels | That of a probe fitted to shuffled counts, where the model is wrong.
    majority: Accuracy of the commonest count | That of always giving the commonest count, where the model is wrong.
  probe_errors_independent:
    title: The probe and the model err independently
    dependence: Dependence of the errors | The share of lists with a right probe and a wrong answer, less the product of the two rates.
  true_probe_beats_emitted:
    title: The true count is easier to read than the wrong answer
    contrast: &contrast True count's lead | Where the model is wrong, the accuracy of a probe for the true count less that of one for the model's answer. | true count | model's answer
    emitted: &emitted Probe accuracy for the wrong answer | How often a probe fitted to the model's answers predicts them, where they are wrong.
  probe_contrast_cleanest_in_qwen:
    title: The true count leads most in Qwen
    lead: Qwen's extra lead | How much better a probe reads the true count than the wrong answer, in a Qwen less in another model. | the Qwen | the other
  probe_interpolates:
    title: The probe fills in a count that it never saw
    left_out: Accuracy on a left-out count | The probe's accuracy on an inner count that was kept out of its training.
  probe_does_not_extrapolate:
    title: The probe fails beyond its range
    beyond: Accuracy beyond the range | The probe's accuracy on counts above all those that it was fitted on.
    drop: Fall beyond the range | The probe's accuracy within its range, less that beyond it. | within | beyond
  audit_probe_beats_untrained:
    title: The probe does better than on an untrained network
    advantage: Lead over an untrained network | The probe's accuracy on the model, less that on the same architecture with random weights. | trained | untrained
    trained: Probe accuracy on the model | With each feature standardised.
    untrained: Probe accuracy on an untrained network | The same architecture, with random weights.
    token_count: &token_count Accuracy from the token count | That of a probe that sees only how many tokens the list takes.
  audit_probe_reads_items:
    title: The probe counts items, not tokens
    advantage: Lead over counting tokens | On lists padded so that their tokens say nothing of their items, the probe's accuracy less that from the token count. | probe | token count
    probe: *probe
    token_count: *token_count
  audit_probe_at_deciding_digit:
    title: The true count still leads at the answer's last digit
    contrast: *contrast
    emitted: *emitted

  # Read-out
  forced_digit_prefers_even:
    title: After a forced “1”, the model prefers 12 to 11
    preference: Preference for 12 | On lists of eleven, after a forced “1”, the probability of “2” less that of “1”.
    two: Probability of “2” | After the forced “1”. It makes the wrong answer, 12.
    one: Probability of “1” | After the forced “1”. It makes the right answer, 11.
  late_overwrite:
    title: The right digit leads, and is overwritten late
    lead: Right digit's early lead | Reading each later layer as if it were the last (the logit lens), the most by which the right digit's probability exceeds the wrong one's.
    overwritten: Probability lost by the end | How far the right digit's probability falls from its peak to the last layer.
  mlp_writes_the_error:
    title: Late MLPs write the error
    mlp: Late MLPs' push | How far the late feed-forward blocks move the logits from the right digit to the wrong one.
    over_attention: MLPs' push over attention's | That push, less the push of the late attention blocks.
  adjacent_digits_aligned:
    title: Neighbouring digits have similar output vectors
    adjacent: Similarity of neighbouring digits | The mean cosine between their output vectors (unembeddings).
    lead_of_1_2: Lead of the pair 1 and 2 | Their cosine, less the highest of any other pair.
    cosine_1_2: Similarity of 1 and 2 | The cosine between their output vectors.
    distant: Similarity of other digits | The mean cosine between digits that are not neighbours.
  audit_readout_beats_controls:
    title: The late overwrite is more than an effect of picking failures
    lead: Early lead over a control | The losing digit's mid-network lead on failures, less that in a control. | failures | {key}
    mlp: MLPs' push over a control | The late MLPs' push to the winning digit on failures, less that in a control. | failures | {key}

  # Interventions
  sweep_nominates_reverse_half:
    title: A sweep picks reverse_half
    fixes: Failures fixed at some layer | The share that reverse_half (one late MLP's output times −0.5) fixes at any late layer.
    shortfall: Lead of the best other scale | The share of failures that it fixes, less the share that reverse_half does.
  reverse_half_recovers:
    title: Reversing a late MLP fixes some failures
    fix_rate: &fix_rate Fix rate | The share of odd-length failures that reverse_half (one late MLP's output times −0.5) puts right, at a layer chosen on other failures.
    sd_over_splits: Spread of the fix rate | Its standard deviation over the splits into choosing and scoring halves. This is the paper's ±.
    at_the_write: Fix rate past the norm | With the MLP's write to the residual stream scaled, after any norm that follows it.
    in_small_samples: Fix rate in small samples | What a few failures would show, with the layer chosen on those same failures.
  reverse_half_gemma_below_qwen:
    title: The fix works far less on Gemma than on Qwen
    lead: &qwen_lead Qwen's lead in fix rate | The share of a Qwen's failures that reverse_half (one late MLP's output times −0.5) fixes, less the share of Gemma's. | {key} | gemma_27b
    half_less_gemma: Half of Qwen's fix rate, less Gemma's | Above 0, Gemma's fix rate is under half of that Qwen's. | half of {key} | gemma_27b
    gemma_fix_rate: &gemma_fix_rate Gemma's fix rate | The share of its odd-length failures that reverse_half puts right.
    rule_fit: Fit of the concentration rule | The rule says that reverse_half works where most wrong answers are off by one. Above 0, it is right about this model.
  scale_sweep_trades_parity:
    title: Scaling a late MLP trades odd lengths for even ones
    trade: Size of the trade | At the scale where it is largest, the lesser of the gain on even lengths and the loss on odd ones.
    even_before: Even lengths, unscaled | Accuracy with the model unchanged.
    even_after: Even lengths, scaled | Accuracy at the scale with the largest trade.
    odd_before: Odd lengths, unscaled | Accuracy with the model unchanged.
    odd_after: Odd lengths, scaled | Accuracy at the scale with the largest trade.
  reverse_half_breaks_more_than_it_fixes:
    title: The fix breaks more than it mends
    harm: Net harm | The share of all lists that reverse_half (one late MLP's output times −0.5) breaks, less the share that it fixes. | broken | fixed
    broken: Lists broken | The share of all lists whose right answer turns wrong.
    fixed: Lists fixed | The share of all lists whose wrong answer turns right.
  steering_moves_the_cliff:
    title: Steering fixes some failures
    held_out: &steered Fix rate of steering | The share of failures at 11, 13 and 15 items that a push of the hidden state towards the true count puts right, with its layer and strength chosen on other failures.
    best: Best fix rate of steering | With the layer and strength chosen on the same failures.
  steering_costs_correct_answers:
    title: Steering breaks about as much as it fixes
    cost: Net cost of steering | The share of right answers that it breaks, less the share of failures that it fixes. | broken | fixed
    fixed: *steered
    control_accuracy: Right answers that survive | The share that stay right under the same push.
  mistral_parity_cliff:
    title: An odd-to-even drop with scattered wrong answers
    gap: *gap
    near_evens: *near_evens
    beyond_ceiling: *beyond_ceiling
    beyond_decline: *beyond_decline
    neighbour_mass: &neighbour_mass Wrong answers that are off by one | Their share of the wrong integers at 11, 13 and 15 items. The paper calls it neighbour mass.
  mistral_prediction_miss:
    title: The fix works where the paper's rule says it should not
    neighbour_mass: *neighbour_mass
    fix_rate: *fix_rate
  audit_lever_after_norm:
    title: Gemma's low fix rate is not due to its extra norm
    lead: *qwen_lead
    gemma_fix_rate: *gemma_fix_rate
  audit_lever_at_cliff:
    title: The fix works on long lists too
    fix_rate: Fix rate on long lists | The share of failures at 11, 13 and 15 items that reverse_half (one late MLP's output times −0.5) puts right.
  audit_lever_beats_noise:
    title: The fix does better than noise
    advantage: Lead over noise | An intervention's fix rate, less that of a random vector of the same size. | {key} | noise
    fix_rate: Fix rate | The share of failures that the intervention puts right. The lever is reverse_half.
    noise: Fix rate of noise | The share that a random vector of the same size puts right.

  # Training stages and corpora
  base_has_parity_drop:
    title: The base model already has the drop
    gap: *gap
    near_evens: *near_evens
    beyond_ceiling: *beyond_ceiling
  tuning_widens_gap:
    title: Tuning widens the gap
    widening: &widening Widening by tuning | The tuned model's even–odd gap on common words, less the base model's. | tuned | base
    base: Gap before tuning | The base model's even–odd gap on common words. | even lengths | odd lengths
    tuned: &tuned Gap after tuning | The tuned model's even–odd gap on common words. | even lengths | odd lengths
  tuning_raises_even_mass:
    title: Tuning moves wrong answers onto 8, 12 and 14
    rise: Rise by tuning | The share of wrong integers that are 8, 12 or 14, after tuning less before. | tuned | base
    base: Share before tuning | Of the base model's wrong integers, those that are 8, 12 or 14.
    tuned: Share after tuning | Of the tuned model's wrong integers, those that are 8, 12 or 14.
  olmo_base_prefers_small:
    title: The base model errs towards small numbers
    gap: *gap
    small_lead: Lead of the top small answer | The share of the commonest wrong integer below the mid-range, less that of the commonest other. | small | other
  olmo_concentration_grows:
    title: One wrong answer grows with each stage of tuning
    rise: Rise at a stage | The share of wrong integers on the final model's favourite, less its share a stage earlier. | {key} | the stage before
    dpo_lead: Favourite's lead at DPO | Its share of the DPO stage's wrong integers, less that of the commonest other. | favourite | commonest other
    base: Favourite's share in the base model | Of the wrong integers, those that are the final model's favourite.
    dpo: Favourite's share after DPO | Of the wrong integers, those that are the final model's favourite.
    final: Favourite's share in the final model | Of the wrong integers, those that are its favourite, on lists that did not choose it.
  olmo_sft_refuses:
    title: The SFT stage gives no count
    no_integer: Replies with no count | Their share of all replies.
  corpus_frequency_fades:
    title: A number's frequency in training explains only short lists
    overall: Correlation over all lengths | Between how often a number appears in pretraining text and the accuracy at that length.
    long: Correlation from 8 items up | The same, on the longer lists alone.
  preference_mix_neutral:
    title: The preference data do not favour the wrong answer
    overweight: Overweight in chosen replies | How much more often chosen replies mention the model's favourite wrong integer than rejected ones do. 0.1 is 10%.
  neighbour_mass_tracks_errors:
    title: Popular neighbours predict errors, most in Qwen
    lead: Qwen's closer tracking | OLMo's correlation less Qwen's. Both are negative, so above 0 Qwen's is the stronger. | olmo_32b | qwen_32b
    qwen: Correlation in Qwen | Over lengths, between accuracy and how often the neighbouring numbers are given as wrong answers.
    olmo: Correlation in OLMo | Over lengths, between accuracy and how often the neighbouring numbers are given as wrong answers.
  audit_tuning_not_format:
    title: Tuning, not the prompt's format, widens the gap
    widening: *widening
    tuned: *tuned

  # Ways of asking
  paraphrases_keep_drop:
    title: Rewording keeps the drop
    gap: *gap
    beyond_ceiling: *beyond_ceiling
  enumeration_removes_failures:
    title: Listing the items first removes the failures
    even: Accuracy at even lengths | On 10, 12 and 14 items, when the model lists them first.
    odd: Accuracy at odd lengths | On 11, 13 and 15 items, when the model lists them first.
    gap: *gap
    lift: Lift from listing | Accuracy when the model lists the items first, less that under the best direct wording. | listing first | asked directly
    floor: Accuracy when asked directly | Under the best of the three rewordings.
  tool_frame_keeps_drop:
    title: Asking for a tool's arguments keeps the drop
    gap: *gap
    near_evens: *near_evens
    beyond_ceiling: *beyond_ceiling
    control: Gap under the paper's question | The even–odd gap on the same lists. | even lengths | odd lengths
  warehouse_keeps_gap:
    title: An inventory paragraph keeps the gap
    gap: *gap
    beyond_ceiling: *beyond_ceiling
  warehouse_collapses:
    title: An inventory paragraph breaks even lengths too
    fall: Fall at even lengths | Accuracy on 10, 12 and 14 items under the paper's question, less that in the paragraph. | the paper's question | the paragraph
    even: Accuracy at even lengths | On 10, 12 and 14 items, in the paragraph.
    odd: Accuracy at odd lengths | On 11, 13 and 15 items, in the paragraph.
    gap: *gap
  audit_parity_rebounds:
    title: Accuracy goes up and down with length, not just down
    rebound: Rebound | Accuracy on 12 and 14 items, less that on 11 and 13. A plain decline with length has a gap, but no rebound. | 12 and 14 | 11 and 13
    top_answer: Share of the top answer | The share of integers on lists of 10 to 15 items that the commonest one takes.
