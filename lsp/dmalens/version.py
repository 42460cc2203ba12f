VERSION = "0.1.0"


def build_kind() -> str:
    from dmalens_parser import reader

    return "pure" if (reader.__file__ or "").endswith(".py") else "compiled"
