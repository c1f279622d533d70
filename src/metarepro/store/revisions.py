"""The revision of each stage and component, by its stable name. It is 1 unless it is listed here.

Raise one when a change moves its numbers, and say so in the changelog: every run that used it is then made again.
`tests/test_golden.py` fails if numbers move and no revision does.
"""

REVISIONS: dict[str, int] = {
    "embeddings": 2,
    "hub_features": 2,
    "images": 3,
    "multi_mass_spring": 2,
    "platipus": 2,
    "save_models": 2,
    "score_table": 2,
    "table": 3,
}
