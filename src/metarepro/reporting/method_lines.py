"""What each method is, in a line, for a reader who has not met its name."""

BASELINES = {
    "raw": "A ridge regression on the support's embeddings, with no training.",
    "centroid": "The class whose mean embedding is nearest, with no training.",
    "logistic": "A logistic regression on the support's embeddings, with no training.",
    "protonet": "A network trained so that the nearest class mean is the right one.",
    "no_adaptation": "The methods' network, trained to ignore the support.",
    "support_mean": "The mean of the support's outputs.",
    "per_task_ridge": "A ridge regression on the support alone.",
    "per_task_gp": "A Gaussian process on the support, around one linear trend for all tasks.",
    "pooled_linear": "One linear regression for all tasks. It ignores the support.",
    "pooled_mlp": "One neural network for all tasks. It ignores the support.",
    "pooled_offset": "The better of the linear and the neural pooled model, shifted by its error on the support.",
    "mixed_effects": "A linear mixed model: each task has an intercept and slopes of its own.",
    "boosted_trees": "LightGBM on all training rows, shifted by its error on the support.",
}
LEARNERS = {
    "gp": "A Gaussian process whose mean, kernel and noise a neural network has learned from the training tasks.",
    "lava": "A neural network with a small context vector, fitted to each support row and averaged by curvature.",
    "lava_head": "A neural network whose last layer is fitted to each support row and averaged by curvature.",
    "cavia": "A neural network with a small context vector, which takes gradient steps on the support.",
    "maml": "A neural network whose weights all take gradient steps on the support.",
    "ridge": "A neural network whose last layer is a ridge regression on the support. Not a plain ridge regression.",
    "anil": "MAML on the last layer alone.",
    "boil": "MAML on all layers but the last.",
    "meta_sgd": "MAML with a learned step size for each weight.",
    "metamix": "MAML, trained on mixtures of support and query rows.",
    "platipus": "MAML from weights that are drawn at random, with the predictions averaged.",
    "llama": "CAVIA, trained with a penalty on the curvature of the support's loss.",
    "bmaml": "Several contexts that adapt together and repel each other, with their predictions averaged.",
    "vfml": "CAVIA, with running averages that steady its gradient.",
    "hypernetwork": "A second neural network reads the support and gives the first its context.",
    "plda": "The nearest class mean, with distances stretched where the training classes differ from each other.",
    "plda_protonet": "The nearest class mean, by the distances of plda and of protonet together.",
    "ls": "A network on the embeddings, whose last layer is a ridge regression on the support.",
    "ls_tuned": "The learner and settings that validation tasks prefer, without TASML.",
    "tasml": "ls, trained further for each task on the training tasks that are most like it.",
    "tasml_tuned": "tasml, with the learner and settings that validation tasks prefer.",
    "tasml_nearest": "tasml, with the nearest tasks in place of its kernel's weights.",
    "tasml_released": "tasml as its authors' code does it. It sees test images, so it cannot win.",
    "tasml_clipped": "tasml, without the tasks whose weights are negative.",
    "unconditional": "One rule for all tasks.",
    "tasml_random": "A control for tasml, with random tasks in place of similar ones.",
}


def line_for(method: str) -> str:
    if method in (known := BASELINES | LEARNERS):
        return known[method]
    if method.startswith("tasml_"):
        return f"{method.removeprefix('tasml_')}, trained further for each task on the training tasks most like it."
    return "A method from a plugin."
