"""Up to 2021 `arith`, `cf`, `func` and `memref` were one dialect, `std`, whose prefix only the generic form wrote."""


def std(*names: str) -> tuple[str, ...]:
    return tuple([prefix + name for name in names for prefix in ("", "std.")])
