from .metrics import score as score
from .splits import split as split
