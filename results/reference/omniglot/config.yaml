# The budgets differ by method, so this shows that each learns, and ranks none.
name: omniglot
lava_images:
  datasets: [omniglot]
  methods: [anil, bmaml, boil, cavia, llama, maml, meta_sgd, lava]
  class_context: null
  method_steps: {maml: 22000, anil: 8000, cavia: 25000, lava: 38000, bmaml: 4500, boil: 4200, llama: 6000, meta_sgd: 4200}
  test_tasks: 2000
