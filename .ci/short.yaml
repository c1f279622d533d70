# Goes over config/config.yaml: its targets and methods, with too few steps to learn from or to be worth compiling.
features: {epochs: 1}
tasml: {pretrain_steps: 4, validate_every: 2, targets: 4, steps: 2}
tasml_learners: {steps: 2}
lava: {steps: 10}
lava_regression: {steps: 10}
lava_images: {steps: 4, validation_tasks: 8, test_tasks: 20}
lava_time_degree: {steps: 4}
lava_time_support: {steps: 4}
