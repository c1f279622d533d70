"""Each target's title, and which targets also come as Markdown and LaTeX tables."""

TITLES = {
    "tasml_accuracy": "TASML against its unconditional learner and its controls",
    "tasml_random_init": "TASML from a random start",
    "tasml_top_m": "TASML by the number of tasks kept, M",
    "tasml_beta": "TASML by the weights of its two terms: β₁ on related tasks, β₂ on the target",
    "tasml_kernels": "TASML by kernel and bandwidth",
    "tasml_outer_loss": "Least squares against cross-entropy as the outer loss",
    "tasml_rate": "Excess risk against the number of training tasks",
    "tasml_signature": "TASML as the paper describes it, and as its code does it",
    "tasml_learners": "TASML around other learners",
    "lava_sine": "Test error on sine regression",
    "lava_noise": "The cost of noisy support labels",
    "lava_sine_fits": "Fits to sine tasks",
    "lava_variance": "Variance and bias of adaptation over resampled supports",
    "lava_regression": "Test error on regression tasks",
    "lava_images": "Few-shot image classification",
    "lava_time_degree": "Time and error on polynomials, by degree",
    "lava_time_support": "Time and error on polynomials, by support size",
}
TEXT_TABLES = [
    *("tasml_accuracy", "tasml_top_m", "tasml_beta", "tasml_outer_loss", "tasml_signature", "tasml_learners"),
    *("lava_sine", "lava_regression", "lava_images"),
]
