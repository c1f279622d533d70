# The default: every target on generated data, with no network and in minutes. Every method learns, but none comes
# near its best, so no claim gets a verdict. All that is not set here comes from laptop.yaml.
name: quick
extends: laptop
verdicts: false

features: {width: 16, epochs: 8}

tasml:
  datasets: [glyphs]
  shots: [1]
  targets: 8
  shards: 1
  pretrain_rate: 3e-4
  pretrain_steps: 60
  validate_every: 30
  validation_tasks: 40
  bank: 1000
  top_m: 50
  steps: 10
  tuning_targets: 4
  candidates:
    - {nearest: true}
    - {nearest: true, learner: plda_protonet}

tasml_random_init: {top_m: 50}
tasml_top_m: {top_m: [10, 50, 1000]}
tasml_kernels: {gaussian: [5, 50], laplace: [0.5], linear: [1]}
tasml_outer_loss: {logit_scales: [10]}
tasml_rate: {bank: [32, 128, 512, 2048], seeds: 4, targets: 200}
tasml_learners: {datasets: [glyphs, mixture], steps: 5}

lava:
  datasets: [sine, polynomial]
  shots: [10]
  queries: 20
  seeds: 3
  steps: 1000
  batch: 20
  rate: 5e-3
  anneal: true
  clip: 1
  test_tasks: 500
  validation_tasks: 200
  pool_tasks: 1000

lava_sine: {methods: [maml, meta_sgd, anil, cavia, lava, ridge]}
lava_noise: {support: [5, 20, 100], tasks: 200}
lava_variance: {tasks: 20, resamples: 50}
lava_regression: {methods: [lava, cavia], steps: 500}
lava_images:
  datasets: [glyphs]
  methods: [anil, maml, lava, protonet]
  options: {anil: {inner_steps: 1, inner_rate: 0.4}, maml: {inner_steps: 1, inner_rate: 0.4}}
  shots: [5]
  queries: 3
  steps: 200
  batch: 2
  rate: 5e-3
  filters: 16
  validations: 2
  validation_tasks: 40
  test_tasks: 100
lava_time_degree: {degrees: [1, 3], inner_steps: [1, 6], steps: 60, seeds: 2}
lava_time_support: {shots: [10, 20], inner_steps: [1, 6], steps: 60, seeds: 2}
