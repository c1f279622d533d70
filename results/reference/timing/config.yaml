# Figures 6 and 7 at the paper's 10⁵ steps and 5 seeds, on part of the preset's grid.
name: timing
extends: paper
lava: {datasets: [polynomial]}
lava_time_degree: {degrees: [1, 3, 5], inner_steps: [1, 2, 4, 6, 8]}
lava_time_support: {inner_steps: [1, 2, 4, 6, 8]}
