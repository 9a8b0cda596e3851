"""The colours of figures, which stand for variables of the stylesheet."""

INK, MUTED, RULE, PAPER = "#1c2430", "#586474", "#d9dee5", "#ffffff"
BLUE, ORANGE, GREEN, RED, PURPLE = "#1764ab", "#b45f06", "#17753f", "#c0262d", "#7b4bb7"
_VARIABLES = {
    INK: "ink", MUTED: "muted", RULE: "rule", PAPER: "card",
    BLUE: "blue", ORANGE: "orange", GREEN: "green", RED: "red", PURPLE: "purple",
}  # fmt: skip


def themed(colour: str) -> str:
    """As CSS that is light or dark with the page, and light in a saved copy."""
    return f"var(--{_VARIABLES[colour]},{colour})" if colour in _VARIABLES else colour
