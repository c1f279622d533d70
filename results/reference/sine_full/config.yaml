name: sine_full
extends: paper
lava: {datasets: [sine], methods: [lava, cavia]}
