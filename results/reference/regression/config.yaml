name: regression
datasets:
  air_quality: {path: beijing-air-quality.zip}  # `air_quality: {}` downloads it
lava: {datasets: [polynomial, mass_spring, double_pendulum, multi_mass_spring, air_quality]}
