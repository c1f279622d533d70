"""Each target's title and caption, and which targets also come as Markdown and LaTeX tables."""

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
# Plain text, which `snakemake --report` also reads as reStructuredText.
CAPTIONS = {
    "tasml_accuracy": (
        "Accuracy on test tasks, and the gain on the same tasks over ls, the learner that TASML starts from. Tasks "
        "differ far more than methods do, so go by the gain. raw fits a ridge head to the embeddings as they are; "
        "tasml_random and tasml_nearest replace TASML's task weights with random tasks and with the nearest ones."
    ),
    "tasml_random_init": (
        "TASML's Figure 3. Accuracy as adaptation to a target goes on, from the pretrained weights and from random "
        "ones. Both gains are over the pretrained learner."
    ),
    "tasml_top_m": (
        "TASML's Table 6. Each target is adapted on its M most heavily weighted training tasks. Negative weights are "
        "dropped, so the effective M can be smaller."
    ),
    "tasml_beta": (
        "TASML's Table 7. With β₁ = 0 only the target's own support is fitted; with β₂ = 0, only the related tasks."
    ),
    "tasml_kernels": (
        "TASML's Figure 4. Accuracy as adaptation goes on, for each kernel that weighs the training tasks. "
        "γ and σ are the Gaussian and Laplace bandwidths, and c is the linear kernel's offset."
    ),
    "tasml_outer_loss": (
        "TASML's B.1. The head is always fitted by least squares; the loss that trains the representation varies. "
        "The scale multiplies the logits of the cross-entropy. Gains are over ls with least squares."
    ),
    "tasml_rate": (
        "TASML's Theorem A.1, on generated tasks whose best conditional rule is known. The theorem bounds the excess "
        "risk by a line of slope −1/4 on these axes. tasml_clipped drops negative task weights."
    ),
    "tasml_signature": (
        "Not in the paper. tasml_released follows the authors' code, which lets a task's query images into its "
        "signature and draws the kept tasks uniformly. It has seen test images, so its score is not a fair one."
    ),
    "tasml_learners": "Not in the paper. Each learner alone and with TASML around it, on the same test tasks.",
    "lava_sine": (
        "LAVA's Table 3. Error on the query points of new sine tasks, after adapting to the support. Lower is better. "
        "ridge, a closed-form head on learned features, is not in the paper."
    ),
    "lava_noise": (
        "LAVA's Figure 4. Zero-mean noise is added to the support's labels at test time. If adaptation is unbiased, "
        "the error that the noise adds falls towards zero as the support grows."
    ),
    "lava_sine_fits": "LAVA's Figure 5. What each method predicts for a sine after seeing only the black points.",
    "lava_variance": (
        "LAVA's A.2 and A.3. One task's support is drawn many times. The variance and squared bias of the adapted "
        "parameters are relative to their variance between tasks."
    ),
    "lava_regression": (
        "Error on the query points of test tasks, where lower is better, and the gain on the same tasks over a "
        "baseline, where higher is better. no_adaptation ignores the support."
    ),
    "lava_images": "LAVA's Table 4. Accuracy on test classes, for a convolutional network adapted by each method.",
    "lava_time_degree": (
        "LAVA's Figure 6. What a training step costs and the error that it buys, as CAVIA takes more inner steps. "
        "LAVA takes one, and is drawn as a level. Times depend on the machine."
    ),
    "lava_time_support": (
        "LAVA's Figure 7. LAVA computes a Hessian for each support point, so its cost is set against CAVIA's at "
        "several sizes of support. Times depend on the machine."
    ),
}
TEXT_TABLES = [
    *("tasml_accuracy", "tasml_top_m", "tasml_beta", "tasml_outer_loss", "tasml_signature", "tasml_learners"),
    *("lava_sine", "lava_regression", "lava_images"),
]
