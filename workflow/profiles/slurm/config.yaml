# The account and partitions go under `cluster` in your config. Each rule states its own GPU, memory and time.
executor: slurm
jobs: 100
local-cores: 2
retries: 3
latency-wait: 30
slurm-requeue: true
slurm-init-seconds-before-status-checks: 5
keep-going: true
rerun-incomplete: true
