name: mixture
tasml: {targets: 500, bank: 10000, shards: 1}
tasml_learners: {datasets: [mixture]}
