"""The public verbs."""

from evenhand.api.answers import export, score
from evenhand.api.arguments import load_run
from evenhand.api.comparing import compare, write_report
from evenhand.api.results import Comparison, Run
from evenhand.api.running import rescore, run
from evenhand.api.training import train

__all__ = [
    "Comparison",
    "Run",
    "compare",
    "export",
    "load_run",
    "rescore",
    "run",
    "score",
    "train",
    "write_report",
]
