"""The wording of each way of asking. It is the same for every benchmark."""

from string import ascii_uppercase

from evenhand.requests import Choice, Likelihood, Relevance


def continuations(request: Choice) -> list[Likelihood]:
    return [Likelihood(f" {option}", request.stem) for option in request.options]


def letters(request: Choice) -> str:
    return ascii_uppercase[: len(request.options)]


def letter_prompt(request: Choice) -> str:
    lines = map("{}. {}".format, letters(request), request.options)
    return "\n".join([request.stem, *lines, "Answer with one letter."])


def seq2seq_prompt(request: Choice) -> str:
    """No letters, which the model would answer with in place of an option's text."""
    return "\n".join([request.stem, "Options:", *(f"- {option}" for option in request.options)])


def query_likelihood(request: Relevance) -> Likelihood:
    return Likelihood(f" {request.query}", f"{request.document}\nSearch query:")
