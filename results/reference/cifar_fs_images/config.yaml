# Table 4's nine methods on CIFAR-FS, on a small budget.
name: cifar_fs_images
lava_images:
  datasets: [cifar_fs]
  queries: 15
  steps: 4000
  method_steps: {maml: 2000, platipus: 1000}
  test_tasks: 600
