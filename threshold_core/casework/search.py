"""A search has words, and finds the learners who have each in their name or id, whatever the accents and case."""

from anyascii import anyascii


def plain(text: str) -> str:
    """In lower-case ASCII, so that Zoë is found as zoe, Łukasz as lukasz and O'Brien as obrien."""
    return anyascii(text.casefold()).lower().replace("'", "")


def words_of(search: str) -> list[str]:
    return plain(search).replace(",", " ").split()


def matches(text: str, words: list[str]) -> bool:
    spelt = plain(text)
    return all(word in spelt for word in words)
