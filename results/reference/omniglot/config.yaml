# Table 4's methods and ProtoNet on Omniglot, all at one budget, and both kinds of context for CAVIA and LAVA.
name: omniglot
lava_images: {datasets: [omniglot], seeds: 2, test_tasks: 2000}
sweeps:
  context: {of: lava_images, methods: [cavia, lava], vary: {lava_images.class_context: [null, 32]}}
