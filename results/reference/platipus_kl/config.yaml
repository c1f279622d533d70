# A control: the KL term summed over the network's 8,513 weights, in place of their mean.
name: platipus_kl
extends: paper
lava:
  datasets: [sine]
  methods: [platipus]
  shots: [5]
  options: {platipus: {kl_weight: 851.3}}
