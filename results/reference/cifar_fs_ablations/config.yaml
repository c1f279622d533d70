# Every TASML target on all of CIFAR-FS, with the paper's N, M and steps.
name: cifar_fs
tasml: {datasets: [cifar_fs], shards: 1}
tasml_learners: {datasets: [cifar_fs, mixture]}
