"""What MkDocs does to each page, so that one source reads well both in the repository and on the site."""

import html
import posixpath
import re

from latex2mathml.converter import convert

LINK = re.compile(r"\[([^\]]+)\]\((\.\./[^)#]+)\)")
FORMULA = re.compile(r'<(div|span) class="arithmatex">\\[\[(](.*?)\\[\])]</\1>', re.DOTALL)


def on_page_markdown(markdown, page, **_):
    """The site holds the manual alone, so a link to another file of the repository becomes that file's path."""

    def rewrite(link):
        path = posixpath.normpath(posixpath.join("docs", posixpath.dirname(page.file.src_uri), link[2]))
        if path.startswith("docs/"):
            return link[0]
        return f"`{path}`" if link[1].strip("`") == path else f"{link[1]} (`{path}`)"

    return LINK.sub(rewrite, markdown)


def on_page_content(content, **_):
    """Formulas become MathML, which browsers draw with no script and no network."""

    def draw(formula):
        return convert(html.unescape(formula[2]), display="block" if formula[1] == "div" else "inline")

    return FORMULA.sub(draw, content)
