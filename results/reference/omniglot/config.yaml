# Steps were set for about 20 minutes of one core at most for maml, anil, cavia and lava, and about 5 for the others.
name: omniglot
lava_images:
  datasets: [omniglot]
  method_steps:
    {maml: 22000, anil: 8000, cavia: 25000, lava: 38000, bmaml: 4500, boil: 4200, llama: 6000, meta_sgd: 4200, platipus: 900}
  test_tasks: 2000
