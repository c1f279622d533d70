# Real data, in some hours on two cores. All that is not set here comes from paper.yaml.
name: laptop
extends: paper

features: {backbone: small, epochs: 10}

tasml:
  datasets: [cifar_fs]
  targets: 100
  seeds: 1
  shards: 2
  tuning_targets: 40

tasml_learners: {datasets: [cifar_fs, mixture], steps: 50}

lava:
  datasets: [sine, polynomial, mass_spring, double_pendulum, multi_mass_spring, air_quality]
  steps: 20000
  step_factors: {mass_spring: 1, double_pendulum: 1, multi_mass_spring: 1, omnipush: 1}

lava_tables: {steps: 600, seeds: 1, rate: 4e-3}

lava_images:
  datasets: [omniglot]
  shots: [1]
  queries: 2
  seeds: 1
  steps: 5000
  class_context: 32
  validations: 5
  validation_tasks: 200
  test_tasks: 1000
lava_time_degree: {degrees: [1, 3, 5], steps: 3000, seeds: 3}
lava_time_support: {steps: 3000, seeds: 3}
