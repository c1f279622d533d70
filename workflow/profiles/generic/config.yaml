# PBS, SGE, LSF or Slurm, whichever is installed. The account and queues go under `cluster` in your config.
executor: cluster-generic
cluster-generic-submit-cmd: '"$METAREPRO_PYTHON" -m metarepro.cluster.generic submit'
cluster-generic-status-cmd: '"$METAREPRO_PYTHON" -m metarepro.cluster.generic status'
cluster-generic-cancel-cmd: cancel
max-status-checks-per-second: 10
jobs: 100
local-cores: 2
retries: 3
latency-wait: 30
keep-going: true
rerun-incomplete: true
