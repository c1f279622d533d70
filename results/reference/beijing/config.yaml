name: beijing
datasets:
  beijing: &table
    kind: table
    path: data/beijing/*.csv
    task: station
    inputs: [SO2, NO2, CO, O3, TEMP, PRES, DEWP, RAIN, WSPM]
    outputs: [PM2.5]
    order: random
  beijing_first_rows: {<<: *table, order: [year, month, day, hour], holdout: tasks}
lava: {shots: [10]}
