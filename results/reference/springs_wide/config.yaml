# A control: a network wide enough to fit the dynamics.
name: springs_wide
lava: {datasets: [multi_mass_spring], width: 256, seeds: 1}
lava_regression: {methods: [lava]}
