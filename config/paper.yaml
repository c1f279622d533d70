# The papers' own data and budgets: days of work on GPUs. Every key is explained in config/README.md.
name: paper
extends: null

split_seed: 0
device: auto
verdicts: true
tune: auto

features:
  backbone: wrn_28_10
  width: 64
  epochs: 100
  train_on_validation: false

tasml:
  datasets: [leo_mini, leo_tiered]
  methods: [raw, centroid, logistic, protonet, plda, plda_protonet, ls, tasml, tasml_released, tasml_random, tasml_nearest, ls_tuned, tasml_tuned]
  learners: []
  options: {maml: {inner_rate: 2.0, learn_inner_rate: false}}
  ways: 5
  shots: [1, 5]
  queries: 15
  targets: 200
  seeds: 3
  shards: 1
  centre: false
  ridge: 0.1
  batch: 12
  weight_decay: 1e-6
  clip: 0.1
  pretrain_rate: 1e-4
  pretrain_steps: 4000
  validate_every: 500
  validation_tasks: 300
  bank: 30000
  nearest: false
  kernel: {name: gaussian, parameter: 50}
  kernel_penalty: 1e-8
  top_m: 500
  beta: [1, 1]
  rate: 1e-4
  steps: 300
  step_limits: {leo_mini: {1: 150}}
  tuning_targets: 100
  candidates:
    - {nearest: true, steps: 200}
    - {nearest: true, centre: true, top_m: 3000, beta: [1, 30], steps: 100}
    - {nearest: true, centre: true, top_m: 2000, beta: [1, 4], rate: 3e-4}
    - {nearest: true, centre: true, top_m: 2000, beta: [1, 30], rate: 3e-4, steps: 200}
    - {nearest: true, centre: true, top_m: 2000, beta: [1, 4], rate: 3e-4, ridge: 1, steps: 200}
    - {learner: plda_protonet, nearest: true, top_m: 2000, beta: [1, 4], rate: 3e-5, steps: 50}

tasml_random_init: {shots: [5], steps: 1000, top_m: 1000}
tasml_top_m: {shots: [5], top_m: [100, 500, 1000, 10000, 30000]}
tasml_beta: {shots: [5], beta: [[0, 1], [1, 0], [1, 1], [1, 2]]}
tasml_kernels: {shots: [5], gaussian: [5, 50, 200], laplace: [0.05, 0.5, 50], linear: [1]}
tasml_outer_loss: {logit_scales: [1, 10]}
tasml_rate: {bank: [32, 64, 128, 256, 512, 1024, 2048, 4096, 8192], seeds: 10, targets: 500}
tasml_signature: {}
tasml_learners:
  datasets: [leo_mini, mixture]
  shots: [5]
  learners: [maml]
  regression_learners: [lava, cavia]
  regression_shots: [10]
  regression_penalty: 1

lava:
  datasets: [sine, polynomial, mass_spring, double_pendulum, multi_mass_spring, omnipush]
  methods: [maml, meta_sgd, anil, platipus, cavia, llama, bmaml, vfml, metamix, lava, ridge]
  options: {}
  shots: [5, 10, 20]
  queries: 50
  seeds: 5
  steps: 100000
  step_factors: {mass_spring: 10, double_pendulum: 10, multi_mass_spring: 10, omnipush: 2}
  batch: 10
  rate: 1e-3
  anneal: false
  clip: null
  width: 64
  depth: 3
  context: null
  decay: 0.1
  test_tasks: 10000
  validation_tasks: 1000
  pool_tasks: 20000

lava_noise:
  methods: [cavia, lava, hypernetwork]
  shots: [10]
  support: [5, 10, 20, 50, 100, 200, 500, 1000]
  deviation: 3
  tasks: 1000
lava_sine_fits: {methods: [cavia, lava], shots: [5, 10], examples: 3}
lava_variance: {methods: [cavia, lava, hypernetwork], tasks: 100, resamples: 200}
lava_regression: {methods: [lava, cavia, maml, ridge], shots: [10]}
lava_tables:
  methods: [gp, lava, lava_head, cavia, maml, ridge]
  baselines: [support_mean, per_task_ridge, per_task_gp, pooled_linear, pooled_mlp, pooled_offset, mixed_effects, boosted_trees]
lava_images:
  datasets: [mini_imagenet]
  methods: [anil, bmaml, boil, cavia, llama, maml, meta_sgd, platipus, lava, protonet]
  options: {}
  ways: null
  shots: [1, 5]
  queries: 15
  seeds: 3
  steps: 100000
  method_steps: {}
  batch: 4
  rate: 1e-3
  anneal: true
  filters: 64
  context: 100
  class_context: null
  query_statistics: false
  validations: 50
  validation_tasks: 300
  test_tasks: 2000
lava_time_degree: {degrees: [1, 2, 3, 4, 5], shots: [10], inner_steps: [1, 2, 3, 4, 5, 6, 7, 8], steps: 100000, seeds: 5}
lava_time_support: {degrees: [3], shots: [5, 10, 20], inner_steps: [1, 2, 3, 4, 5, 6, 7, 8], steps: 100000, seeds: 5}
