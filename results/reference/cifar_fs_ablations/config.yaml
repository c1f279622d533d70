# TASML's controls and ablations, on all of CIFAR-FS, with the paper's N, M and steps.
name: cifar_fs_ablations
tasml:
  datasets: [cifar_fs]
  methods: [raw, ls, tasml, tasml_released, tasml_random, tasml_nearest]
tasml_learners: {datasets: [cifar_fs, mixture]}
