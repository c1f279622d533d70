name: gapminder
datasets:
  gapminder: &table
    kind: table
    path: data/gapminder.csv
    task: country
    inputs: [year, continent, log_gdp, log_pop]
    outputs: [lifeExp]
    order: random
  gapminder_first_rows: {<<: *table, order: year, holdout: tasks}
# With one seed, the few validation countries make the choice of a step, and so the error, a matter of luck.
lava: {shots: [5], seeds: 5}
