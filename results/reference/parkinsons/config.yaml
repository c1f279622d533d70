name: parkinsons
datasets:
  parkinsons: &table
    kind: table
    path: data/parkinsons-telemonitoring.tsv
    task: subject#
    inputs: [age, sex, test_time, Jitter(%), Shimmer, NHR, HNR, RPDE, DFA, PPE]
    outputs: [total_UPDRS]
    order: random
  parkinsons_first_rows: {<<: *table, order: test_time, holdout: tasks}
lava: {shots: [10]}
