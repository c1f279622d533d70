# The default: every target on generated data and toy budgets, with no network. It shows that the workflow
# runs, not what the methods can do. All that is not set here comes from laptop.yaml.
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
  steps: 20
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
  datasets: [sine, polynomial, mass_spring]
  shots: [10]
  seeds: 3
  steps: 600
  test_tasks: 500
  validation_tasks: 200
  pool_tasks: 1000

lava_noise: {support: [5, 20, 100], tasks: 200}
lava_variance: {tasks: 20, resamples: 50}
lava_regression: {methods: [lava, cavia]}
lava_images:
  datasets: [glyphs]
  methods: [anil, boil, maml, lava]
  options: {anil: {inner_steps: 1, inner_rate: 0.4}, maml: {inner_steps: 1, inner_rate: 0.4}}
  shots: [5]
  queries: 3
  steps: 300
  batch: 2
  rate: 5e-3
  filters: 16
  validations: 2
  validation_tasks: 40
  test_tasks: 100
lava_time_degree: {degrees: [1, 3], inner_steps: [1, 6], steps: 30, seeds: 2}
lava_time_support: {shots: [10, 20], inner_steps: [1, 6], steps: 30, seeds: 2}
