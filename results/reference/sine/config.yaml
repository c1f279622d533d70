name: sine
lava: {datasets: [sine]}
