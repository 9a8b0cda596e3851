"""MkDocs hooks: formulas become MathML, and the command reference comes from the commands."""

import html
import re
import subprocess
import sys

from latex2mathml.converter import convert

FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_page_markdown(markdown: str, **_: object) -> str:
    if "<!-- commands -->" not in markdown:
        return markdown
    command = [sys.executable, "-m", "typer", "conjucheck.cli", "utils", "docs"]
    commands = subprocess.check_output([*command, "--name", "conjucheck"], text=True)
    return markdown.replace("<!-- commands -->", commands.partition("\n")[2])


def on_page_content(content: str, **_: object) -> str:
    def typeset(found: re.Match[str]) -> str:
        return convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")

    return FORMULA.sub(typeset, content)
