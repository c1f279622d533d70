# 10⁵ steps on every data set. The paper trains ten times as long on the physical systems.
name: regression
extends: paper
lava:
  datasets: [polynomial, mass_spring, double_pendulum, multi_mass_spring, air_quality]
  step_factors: {mass_spring: 1, double_pendulum: 1, multi_mass_spring: 1}
