"""The names of months, which instrument software and spreadsheets take from the language of their PC."""

_BEGINNINGS = (
    ("jan", "jän", "ene", "gen"),
    ("feb", "fév", "fev"),
    ("mar", "mär", "mrz", "mrt", "maa"),
    ("apr", "avr", "abr"),
    ("may", "mai", "mei", "maj", "mag"),
    ("jun", "juin", "giu"),
    ("jul", "juil", "lug"),
    ("aug", "aoû", "ago"),
    ("sep", "set"),
    ("oct", "okt", "ott", "out"),
    ("nov",),
    ("dec", "dez", "déc", "dic", "des"),
)


def month_number(name: str) -> int | None:
    return next((n for n, starts in enumerate(_BEGINNINGS, 1) if name.lower().startswith(starts)), None)
