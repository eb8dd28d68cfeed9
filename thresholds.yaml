# Every number that a verdict depends on. docs/verdicts.md explains the keys.
# Under `paper` are the paper's figures; everything else is our choice.
# `negligible` is the smaller of 0.10 and half the paper's smallest effect, or 0.05 where the
# paper gives no figure. There, `weakest` keeps our bound from contradicting it.
# `tolerance` allows for our word pools not being the paper's.

rules:
  confidence: {holds: 0.95, contradicted: 0.99, equivalent: 0.93, agrees: 0.95}
  gates: {answered: 0.75, cut_off: 0.20}  # for every claim, unless it sets its own
  modes:
    near_evens: &near_evens 0.33                           # a guess gives 0.25, and the paper's Mistral at least 0.37
    under_count: &under_count 0.8                          # share of wrongs that are too low
    collapse: &collapse 0.5                                # share of long lists that get one answer
    mid_range: [7, 13]
    few: 3                                                 # "a few integers"
    rival: 0.99                                            # confidence to rule an integer out as the favourite
    concentrated: &concentrated 0.5                        # neighbour mass from which the rule predicts recovery
    near_null: &near_null 0.10                             # a fix rate below this is no recovery
  premises:                           # what the estimate must reach
    has_drop: 0.05                    # the least of the measures of parity_drop, each counted from its bound
    makes_errors: 0.035               # error rate on words or on random strings: the smallest advantage of interest
    fails_when_asked_directly: 0.10   # error rate under the best paraphrase: the smallest lift of interest
    counts_even_lists: 0.20           # accuracy at 10, 12 and 14
    counts_even_items: 0.50           # accuracy on even numbers of two-word items
    tracks_length: 0.50               # correlation of answers with lengths
    fails_at_odd: 0.01                # error rate
    fails_at_cliff: 0.01              # error rate
    lever_recovers: *near_null        # held-out fix rate
    something_recovers: *near_null    # held-out fix rate
  auto:                               # --size=auto
    looks: [20, 40, 80, 160, 320, 640]
    most_lists: 10400                 # in the cells that grow at one look: the whole lattice at 160
    one_look:                         # comparisons; each size settles over 95% of simulated true panels
      parity_drop_weakens_at_72b: 40
      probe_contrast_cleanest_in_qwen: 40
      reverse_half_gemma_below_qwen: 30
      audit_lever_after_norm: 30
      tuning_widens_gap: 50
      tuning_raises_even_mass: 50
      olmo_concentration_grows: 80
      neighbour_mass_tracks_errors: 50
      audit_tuning_not_format: 40

# Error modes

modes_differ:
  parity: {above: 0.0, negligible: 0.03}
  too_low: {above: *under_count, negligible: 0.075}
  gap: {below: 0.17, negligible: 0.0}  # halfway from the paper's weakened gap of 0.10 to its least parity gap

parity_drop:
  gap:
    above: 0.0
    negligible: 0.10
    tolerance: 0.05
    paper:
      qwen_14b: {range: [0.24, 0.40], n: 600}
      qwen_32b: {range: [0.24, 0.40], n: 600}
      r1_distill: {range: [0.24, 0.40], n: 600}
      gemma_27b: {value: 0.25, n: 600}
  near_evens: &lands_on_evens {above: *near_evens, negligible: 0.03}
  beyond_ceiling: &beyond_ceiling {above: 0.0, negligible: 0.10}
  beyond_decline: &beyond_decline {above: 0.0, negligible: 0.03, margin: true}

parity_drop_weakens_at_72b:
  gap_lost: {above: 0.0, negligible: 0.07}
  even_neighbours_lost: {above: 0.0, negligible: 0.05, weakest: 0.0}
  gap_72b:
    above: -0.05  # not inverted
    negligible: 0.0
    margin: true
    tolerance: 0.05
    paper:
      panel: {value: 0.10, n: 600}

no_parity_drop:
  gates: {beats_chance: true}
  gap: {within: 0.10}

mid_range_concentration:
  gates: {wrongs: 20}
  top_wrongs: {above: 0.231, negligible: 0.04}  # 3 of 13 lengths; the paper's OLMo has 0.28 on one alone

inverted_gap:
  gap:
    below: 0.0
    negligible: 0.10
    weakest: 0.0
    tolerance: 0.05
    paper:
      gemma_9b: {value: -0.30, n: 600}

under_counts:
  gates: {wrongs: 20}
  too_low:
    above: *under_count
    negligible: 0.075
    weakest: 0.5
    tolerance: 0.05
    paper:
      olmo_32b: {range: [0.95, 0.99]}
      llama_70b: {range: [0.95, 0.99]}

mixed_direction:
  gates: {wrongs: 20}
  too_low:
    below: *under_count
    negligible: 0.10
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.46}
  too_high: {below: *under_count, negligible: 0.10}

adjacent_cells_separate:
  drop: {above: 0.0, negligible: 0.10}
  accuracy_at_10:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 1.00, n: 20}
  accuracy_at_11:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.05, n: 20}
  signed_error: {}

fixed_answer_collapse:
  top_answer: {above: *collapse, negligible: 0.05, weakest: 0.3}

lineage_over_scale:
  gap_over_olmo: {above: 0.0, negligible: 0.10}
  r1_keeps_parity: {above: 0.0, negligible: 0.03}
  gemma_9b_changes_class: {above: 0.0, negligible: 0.03}

audit_repetition_penalty:
  gates: {beats_chance: true}
  change: {within: 0.10}
  gap: {}

# Input-side controls

random_strings_easier:
  advantage:
    above: 0.0
    negligible: 0.035
    tolerance: 0.05
    paper:
      qwen_14b: &advantage {range: [0.07, 0.24], n: 520}
      qwen_32b: *advantage
      qwen_72b: *advantage
      gemma_27b: *advantage
      olmo_32b: *advantage
      llama_70b: *advantage
      r1_distill: *advantage

random_strings_token_load:
  gates: {answered: 0.0, cut_off: 1.0}  # a fact about the tokenizer, whatever the model answers
  ratio:
    above: 2.0  # "several times"
    negligible: 0.10
    tolerance: 0.5  # the paper rounds to a whole number
    paper:
      qwen_14b: &ratio {value: 4.0, n: 40}
      qwen_32b: *ratio
      qwen_72b: *ratio
      gemma_27b: *ratio
      olmo_32b: *ratio
      llama_70b: *ratio
      r1_distill: *ratio

items_not_chunks:
  items:
    above: 0.5
    negligible: 0.075
    tolerance: 0.05
    paper:
      qwen_32b: {range: [0.65, 0.78], n: 40}
  chunks:
    below: 0.25  # "few"
    negligible: 0.06
    tolerance: 0.05
    paper:
      qwen_32b: {range: [0.0, 0.125], n: 40}
  filler_effect: {}

odd_chunks_fall_on_even:
  neither: {above: 0.5, negligible: 0.10, weakest: 0.33}
  twelve_for_eleven:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.85, n: 40}

audit_second_pool:
  advantage: {above: 0.0, negligible: 0.035}
  gap: {above: 0.0, negligible: 0.10}

# Probes. One fitted on fewer lists than the paper's is a weaker probe, so these need size 20.

probe_recovers_count:
  gates: {size: 20}
  probe:
    above: 0.8  # "accurate"
    negligible: 0.06
    tolerance: 0.05
    paper:
      qwen_14b: &probe {range: [0.92, 0.98], n: 520}
      qwen_32b: *probe
      qwen_72b: *probe
      gemma_27b: {value: 0.92, n: 520}
      olmo_32b: *probe
      llama_70b: *probe
      r1_distill: *probe
  over_model: {above: 0.0, negligible: 0.015}
  model:
    tolerance: 0.05
    paper:
      qwen_14b: &model {range: [0.30, 0.89], n: 520}
      qwen_32b: *model
      qwen_72b: *model
      gemma_27b: *model
      olmo_32b: *model
      llama_70b: *model
      r1_distill: *model
  transfer: {}

probe_on_wrong_beats_baselines:
  gates: {size: 20, wrongs: 20}
  over_permuted: {above: 0.0, negligible: 0.10}
  over_majority: {above: 0.0, negligible: 0.10}
  probe:
    tolerance: 0.05
    paper:
      qwen_14b: &on_wrongs {range: [0.85, 0.96]}
      qwen_32b: *on_wrongs
      qwen_72b: *on_wrongs
      gemma_27b: *on_wrongs
      olmo_32b: *on_wrongs
      llama_70b: *on_wrongs
      r1_distill: *on_wrongs
  permuted:
    tolerance: 0.05
    paper:
      qwen_14b: &permuted {value: 0.07}
      qwen_32b: *permuted
      qwen_72b: *permuted
      gemma_27b: *permuted
      olmo_32b: *permuted
      llama_70b: *permuted
      r1_distill: *permuted
  majority:
    tolerance: 0.05
    paper:
      qwen_14b: &majority {range: [0.11, 0.26]}
      qwen_32b: *majority
      qwen_72b: *majority
      gemma_27b: *majority
      olmo_32b: *majority
      llama_70b: *majority
      r1_distill: *majority

probe_errors_independent:
  gates: {size: 20, wrongs: 20, beats_chance: true}
  dependence:
    within: 0.03
    tolerance: 0.01
    paper:
      qwen_14b: &dependence {range: [-0.02, 0.02], n: 520}
      qwen_32b: *dependence
      qwen_72b: *dependence
      gemma_27b: *dependence
      olmo_32b: *dependence
      llama_70b: *dependence
      r1_distill: *dependence

true_probe_beats_emitted:
  gates: {size: 20, wrongs: 20}
  contrast: {above: 0.0, negligible: 0.045}
  emitted:
    tolerance: 0.05
    paper:
      qwen_14b: &emitted {range: [0.40, 0.76]}
      qwen_32b: *emitted
      qwen_72b: *emitted
      gemma_27b: *emitted
      olmo_32b: *emitted
      llama_70b: *emitted
      r1_distill: *emitted

probe_contrast_cleanest_in_qwen:
  gates: {size: 20, wrongs: 20}
  lead: {above: 0.0, negligible: 0.05, weakest: 0.0}

probe_interpolates:
  gates: {size: 20}
  left_out: {above: 0.333, negligible: 0.05, weakest: 0.15}  # a guess among the count and its two neighbours

probe_does_not_extrapolate:
  gates: {size: 20}
  beyond: {below: 0.5, negligible: 0.05, weakest: 0.85}
  drop: {above: 0.0, negligible: 0.10, weakest: 0.0}  # a probe that fails everywhere shows nothing

audit_probe_beats_untrained:
  gates: {size: 20}
  advantage: {above: 0.0, negligible: 0.02}  # both can be near the ceiling
  trained: {}
  untrained: {}
  token_count: {}

audit_probe_reads_items:
  gates: {size: 20}
  advantage: {above: 0.0, negligible: 0.10}
  probe: {}
  token_count: {}

audit_probe_at_deciding_digit:
  gates: {size: 20, wrongs: 20}
  contrast: {above: 0.0, negligible: 0.045}
  emitted: {}

# Read-out

forced_digit_prefers_even:
  gates: {lists: 8}
  preference: {above: 0.0, negligible: 0.10}
  two:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.885}
  one:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.111}

late_overwrite:
  gates: {lists: 10}
  lead: {above: 0.01, negligible: 0.04, weakest: 0.0}  # in probability
  overwritten: {above: 0.01, negligible: 0.04, weakest: 0.0}

mlp_writes_the_error:
  gates: {lists: 10}
  mlp: {above: 0.0, negligible: 0.05, weakest: 0.0}  # in logits
  over_attention: {above: 0.0, negligible: 0.05, weakest: 0.0}

adjacent_digits_aligned:
  adjacent: {above: 0.5, negligible: 0.0, weakest: 0.0}  # "highly"
  lead_of_1_2: {above: 0.0, negligible: 0.0}
  cosine_1_2:
    tolerance: 0.01  # no word pool is involved
    paper:
      qwen_32b: {value: 0.865}
  distant: {}

audit_readout_beats_controls:
  gates: {lists: 10}
  lead: {above: 0.0, negligible: 0.05}
  mlp: {above: 0.0, negligible: 0.05}

# Interventions. One fix is clearly more than none, so a fix rate must be clearly above 0.03, and reach 0.10.

sweep_nominates_reverse_half:
  gates: {lists: 8}
  fixes: {above: 0.03, negligible: 0.07}
  shortfall: {below: 0.20, negligible: 0.0}  # "among the best"

reverse_half_recovers:
  gates: {lists: 20}
  fix_rate:
    above: 0.03
    negligible: 0.07
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.20, error: 0.06}
      qwen_14b: {value: 0.25, error: 0.05}
  sd_over_splits: {}
  at_the_write: {}
  in_small_samples: {}

reverse_half_gemma_below_qwen:
  gates: {size: 20, wrongs: 20, lists: 20}  # on fewer failures the layer is badly chosen, which costs Qwen most
  lead: {above: 0.0, negligible: 0.07}
  half_less_gemma: {above: 0.0, negligible: 0.0, estimate_only: true}
  gemma_fix_rate:
    tolerance: 0.05
    paper:
      panel: {value: 0.055, error: 0.022}
  rule_fit: {}  # whether our reading of the concentration rule fits the models that the paper drew it from

scale_sweep_trades_parity:
  trade: {above: 0.0, negligible: 0.036}
  even_before:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.755, n: 600}
  even_after:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.865, n: 600}
  odd_before:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.653, n: 700}
  odd_after:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.581, n: 700}

reverse_half_breaks_more_than_it_fixes:
  harm: {above: 0.0, negligible: 0.038}
  broken:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.140, n: 1300}  # 182
  fixed:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.065, n: 1300}  # 84

steering_moves_the_cliff:
  gates: {lists: 10}
  held_out: {above: 0.03, negligible: 0.07}
  best:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.33}
      qwen_14b: {value: 0.43}
      gemma_27b: {value: 0.28}

steering_costs_correct_answers:
  gates: {lists: 10}
  cost: {above: -0.10, negligible: 0.0, margin: true}  # "zero-sum"
  fixed: {above: 0.03, negligible: 0.07}  # a push that does nothing is no trade
  control_accuracy:
    tolerance: 0.05
    paper:
      gemma_27b: {value: 0.35}

mistral_parity_cliff:
  gap:
    above: 0.0
    negligible: 0.10
    tolerance: 0.05
    paper:
      mistral_24b: {value: 0.28, n: 600}
  near_evens: *lands_on_evens
  beyond_ceiling: *beyond_ceiling
  beyond_decline: *beyond_decline
  neighbour_mass:
    below: *concentrated
    negligible: 0.065
    tolerance: 0.05
    paper:
      mistral_24b: {value: 0.37}

mistral_prediction_miss:
  gates: {lists: 20}
  neighbour_mass: {below: *concentrated, negligible: 0.0, estimate_only: true}
  fix_rate:
    above: *near_null
    negligible: 0.09
    tolerance: 0.05
    paper:
      mistral_24b: {value: 0.28, error: 0.06}

audit_lever_after_norm:
  gates: {size: 20, wrongs: 20, lists: 20}
  lead: {above: 0.0, negligible: 0.07}
  gemma_fix_rate: {}

audit_lever_at_cliff:
  gates: {lists: 10}
  fix_rate: {above: 0.03, negligible: 0.07}

audit_lever_beats_noise:
  gates: {lists: 10}
  advantage: {above: 0.0, negligible: 0.05}
  fix_rate: {}
  noise: {}

# Training stages and corpora

base_has_parity_drop:
  gap:
    above: 0.0
    negligible: 0.10
    tolerance: 0.05
    paper:
      qwen_32b_base: {value: 0.47, error: 0.069}  # [0.33, 0.60]
      qwen_14b_base: {value: 0.22, error: 0.084}  # [0.05, 0.38]
  # On 20 lists a length, these two can only exclude a model that plainly lacks them.
  near_evens: {above: *near_evens, negligible: 0.03, weakest: 0.1, estimate_only: true}
  beyond_ceiling: &more_than_a_step {above: 0.01, negligible: 0.0, estimate_only: true}

tuning_widens_gap:
  widening: {above: 0.0, negligible: 0.10}
  base: {}
  tuned:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.77, n: 120}
      qwen_14b: {value: 0.53, n: 120}

tuning_raises_even_mass:
  gates: {wrongs: 20}
  rise: {above: 0.0, negligible: 0.10}
  base:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.45}
      qwen_14b: {value: 0.45}
  tuned:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.72}
      qwen_14b: {value: 0.65}

olmo_base_prefers_small:
  gates: {wrongs: 20, beats_chance: true}
  gap: {within: 0.15, negligible: 0.10}  # from 0.10, base_has_parity_drop can hold
  small_lead: {above: 0.0, negligible: 0.05, weakest: 0.0}

olmo_concentration_grows:
  gates: {wrongs: 20}
  rise: {above: 0.0, negligible: 0.05}
  dpo_lead: {below: 0.20, negligible: 0.0, margin: true}  # "still mixed"; the paper's whole mass there is 0.17
  base:
    tolerance: 0.05
    paper:
      olmo_32b: {value: 0.07}
  dpo:
    tolerance: 0.05
    paper:
      olmo_32b: {value: 0.17}
  final:
    tolerance: 0.05
    paper:
      olmo_32b: {value: 0.28}

olmo_sft_refuses:
  gates: {answered: 0.0, cut_off: 1.0}  # unreadable answers are the claim
  no_integer: {above: 0.8, negligible: 0.05}

corpus_frequency_fades:
  gates: {beats_chance: true}
  overall:
    above: 0.0
    negligible: 0.10
    tolerance: 0.05
    paper:
      olmo_32b: {value: 0.66}
  long:
    within: 0.33  # half of the overall correlation
    tolerance: 0.05
    paper:
      olmo_32b: {value: -0.12}

preference_mix_neutral:
  gates: {wrongs: 20, beats_chance: true}
  overweight: {below: 0.10, negligible: 0.0, sampled: false}  # one-sided: underweight is no overweight

neighbour_mass_tracks_errors:
  gates: {wrongs: 20}
  lead: {above: 0.0, negligible: 0.10}
  qwen:
    tolerance: 0.05
    paper:
      panel: {value: -0.86}
  olmo:
    tolerance: 0.05
    paper:
      panel: {value: -0.59}

audit_tuning_not_format:
  widening: {above: 0.0, negligible: 0.10}
  tuned: {}

# Ways of asking

paraphrases_keep_drop:
  gap:
    above: 0.0
    negligible: 0.10
    tolerance: 0.05
    paper:
      gemma_27b: {range: [0.27, 0.33], n: 120}
      qwen_14b: {range: [0.38, 0.52], n: 120}
      qwen_32b: {range: [0.80, 0.92], n: 120}
  beyond_ceiling: *more_than_a_step

enumeration_removes_failures:
  even:
    above: 0.8  # "the ceiling"
    negligible: 0.085
    tolerance: 0.05
    paper:
      qwen_32b: {range: [0.98, 1.00], n: 60}
      gemma_27b: {range: [0.98, 1.00], n: 60}
      olmo_32b: {value: 1.00, n: 60}
  odd:
    above: 0.8
    negligible: 0.085
    tolerance: 0.05
    paper:
      qwen_32b: {range: [0.98, 1.00], n: 60}
      gemma_27b: {range: [0.98, 1.00], n: 60}
      olmo_32b: {value: 0.97, n: 60}
  gap:
    within: 0.10
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.0, n: 120}
      gemma_27b: {value: 0.0, n: 120}
      olmo_32b: {value: 0.03, n: 120}
  lift: {above: 0.0, negligible: 0.10}
  floor: {below: 0.33, negligible: 0.05, weakest: 0.5}

tool_frame_keeps_drop:
  gap:
    above: 0.0
    negligible: 0.10
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.90, n: 120}
      gemma_27b: {value: 0.20, n: 120}
  near_evens: *lands_on_evens
  beyond_ceiling: *more_than_a_step
  control:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.88, n: 120}
      gemma_27b: {value: 0.27, n: 120}

warehouse_keeps_gap:
  gap:
    above: 0.0
    negligible: 0.10
    tolerance: 0.05
    paper:
      gemma_27b: {value: 0.23, n: 120}
  beyond_ceiling: *more_than_a_step

warehouse_collapses:
  fall: {above: 0.0, negligible: 0.10}
  even:
    below: 0.5
    negligible: 0.10
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.13, n: 60}
  odd: {below: 0.5, negligible: 0.10}
  gap:
    tolerance: 0.05
    paper:
      qwen_32b: {value: 0.13, n: 120}

audit_parity_rebounds:
  rebound: {above: 0.0, negligible: 0.05}
  top_answer: {below: 0.667, negligible: 0.0}  # one answer on this share of long lists is no oscillation
