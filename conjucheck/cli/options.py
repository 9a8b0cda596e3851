"""How the commands declare their options."""

from typing import Any

import typer


def option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    """An option under a heading of the help. Its text gives the default, where one matters."""
    return typer.Option(
        *names, help=text, rich_help_panel=panel, show_default=False, metavar=metavar
    )
