name: sine_ridge
extends: paper
lava: {datasets: [sine], methods: [ridge], shots: [20]}
