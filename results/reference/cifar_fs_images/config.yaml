# Seven of Table 4's methods on CIFAR-FS, on one small budget, with the paper's kind of context.
name: cifar_fs_images
lava_images:
  datasets: [cifar_fs]
  methods: [anil, bmaml, boil, cavia, llama, meta_sgd, lava]
  class_context: null
  queries: 15
  steps: 4000
  test_tasks: 600
