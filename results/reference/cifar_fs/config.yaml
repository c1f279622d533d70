# TASML beside the simple baselines, on all of CIFAR-FS, with the paper's N, M and steps.
name: cifar_fs
tasml:
  datasets: [cifar_fs]
  methods: [raw, centroid, logistic, protonet, plda, plda_protonet, ls, tasml]
  targets: 300
  shards: 6
tasml_beta: {beta: [[0, 1], [1, 0], [1, 1]]}
tasml_top_m: {top_m: [100, 500, 30000]}
tasml_kernels: {gaussian: [5, 50, 200], laplace: [50], linear: [1]}
