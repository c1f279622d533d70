"""How far a mean may be from the truth."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def interval(values: pd.Series) -> float:
    """Half the width of Student's 95% interval for the mean."""
    return float(stdtrit(len(values) - 1, 0.975) * values.std() / len(values) ** 0.5) if len(values) > 1 else np.nan
