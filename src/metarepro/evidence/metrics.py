"""What scores measure, and which way is better."""

from typing import NamedTuple


class Metric(NamedTuple):
    """`sign` is 1 if higher is better. The difference of two percentages is in points."""

    label: str
    sign: int = -1
    is_percentage: bool = False


METRICS = {
    "accuracy": Metric("accuracy (%)", sign=1, is_percentage=True),
    "mse": Metric("mean squared error"),
    "mse_noisy": Metric("error with noisy labels"),
    "mse_increase": Metric("error added by the noise"),
    "seconds": Metric("seconds a step and seed"),
    "excess_risk": Metric("excess risk"),
    "variance": Metric("relative variance"),
    "squared_bias": Metric("relative squared bias"),
    "prediction_variance": Metric("prediction variance"),
}


def metric(name: str) -> Metric:
    return METRICS.get(name, Metric(name))
