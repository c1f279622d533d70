name: cifar_fs
datasets:
  cifar_fs: {path: cifar100}  # all 60,000 images in class folders; `cifar_fs: {}` downloads them
tasml:
  methods: [raw, ls, tasml, tasml_random, tasml_nearest, ls_tuned, tasml_tuned]
  shards: 1
