"""The papers' numbers, as (mean, spread). They are shown only beside results on the papers' own data."""

Published = tuple[float, float]

# LAVA, Table 3: test error on sine regression, at 5, 10 and 20 shots.
SINE_SHOTS = (5, 10, 20)
SINE: dict[str, list[Published]] = {
    "maml": [(0.834, 0.129), (0.518, 0.071), (0.316, 0.042)],
    "meta_sgd": [(0.63, 0.08), (0.35, 0.05), (0.20, 0.02)],
    "anil": [(0.72, 0.09), (0.41, 0.05), (0.23, 0.03)],
    "platipus": [(0.921, 0.165), (0.386, 0.064), (0.134, 0.024)],
    "cavia": [(0.651, 0.105), (0.372, 0.059), (0.199, 0.029)],
    "llama": [(0.647, 0.112), (0.371, 0.058), (0.199, 0.028)],
    "bmaml": [(0.599, 0.120), (0.349, 0.075), (0.190, 0.035)],
    "vfml": [(0.64, 0.08), (0.38, 0.05), (0.21, 0.02)],
    "metamix": [(0.76, 0.10), (0.67, 0.09), (0.58, 0.09)],
    "lava": [(0.047, 0.020), (0.016, 0.003), (0.010, 0.002)],
}

# TASML: 5-way accuracy by shots; Table 6 by M and Table 7 by (β₁, β₂), both at 5 shots.
ACCURACY: dict[str, dict[int, Published]] = {
    "leo_mini": {1: (62.04, 0.52), 5: (78.22, 0.47)},
    "leo_tiered": {1: (66.42, 0.37), 5: (82.62, 0.31)},
}
TOP_M: dict[str, dict[int, Published]] = {
    "leo_mini": {
        100: (77.60, 0.30),
        500: (78.22, 0.47),
        1000: (78.43, 0.39),
        10000: (78.47, 0.37),
        30000: (78.51, 0.42),
    },
    "leo_tiered": {
        100: (81.95, 0.23),
        500: (82.62, 0.31),
        1000: (82.95, 0.27),
        10000: (83.01, 0.29),
        30000: (83.03, 0.35),
    },
}
BETA: dict[str, dict[tuple[float, float], Published]] = {
    "leo_mini": {(0, 1): (73.59, 0.49), (1, 0): (77.32, 0.36), (1, 1): (78.22, 0.47), (1, 2): (78.51, 0.32)},
    "leo_tiered": {
        (0, 1): (79.74, 0.62),
        (1, 0): (81.63, 0.47),
        (1, 1): (82.62, 0.31),
        (1, 2): (83.01, 0.43),
    },
}
