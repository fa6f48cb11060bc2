"""Shares, as people write them."""


class Share(float):
    """A fraction from 0 to 1. In a file: "50%", or 0.5."""


def parse_share(value: object) -> Share:
    text = str(value).strip()
    if text == "1":
        raise ValueError('1 could be "1%" or "100%"; write one of those')
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share <= 1:
            return Share(share)
    except ValueError:
        pass
    raise ValueError(f'{value!r} is not a share; write it like "50%", from "0%" to "100%"')
