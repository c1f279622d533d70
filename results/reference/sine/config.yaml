# LAVA's Table 3 and the sine figures, at the paper's budget.
name: sine
extends: paper
lava: {datasets: [sine]}
