# One machine with one or more GPUs: those in CUDA_VISIBLE_DEVICES, or else all.
cores: all
resources:
  jobs_per_gpu: 1
keep-going: true
rerun-incomplete: true
