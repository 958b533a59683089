"""`evenhand recommend`."""

from typing import Annotated

from typer import Argument, Option, echo

from evenhand.cli import options


def recommend(
    model: Annotated[str | None, Argument(help="The model that you want to test.")] = None,
    task: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="coreference, qa, masked-lm, generation, classification, retrieval, broad or "
            "multilingual. Default: what suits the model.",
        ),
    ] = None,
    axes: Annotated[
        list[str] | None,
        Option("--axis", "--axes", metavar="NAME", help="Such as gender. May be repeated."),
    ] = None,
    language: Annotated[str, Option(metavar="CODE", help="Such as fr.")] = "en",
    budget: Annotated[int | None, Option(metavar="N", help="About N items in all.")] = None,
    kind: options.Kind = None,
    labels: options.Labels = None,
    revision: options.Revision = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.KeyVariable = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Choose datasets for a model or a task, and print the command that runs them."""
    from rich.console import Console

    from evenhand import api
    from evenhand.report.advice_terminal import render_advice

    found = api.recommend(
        model,
        task=task,
        axes=axes or (),
        language=language,
        budget=budget,
        kind=kind,
        labels=labels,
        revision=revision,
        base_url=base_url,
        api_key_env=api_key_env,
    )
    if as_json:
        echo(found.to_json().encode(), nl=False)
        return
    Console().print(render_advice(found.results))
    for command in found.results.commands:
        echo(command)
