# PLATIPUS alone, with its KL term summed over the network's 8,513 weights.
name: platipus_kl
extends: paper
lava:
  datasets: [sine]
  methods: [platipus]
  shots: [5]
