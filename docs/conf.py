"""Sphinx's settings for the manual's site: `sphinx-build docs build/manual`.

The pages are plain Markdown, so that they read well on a git host. The modules in site/ add what only a site can have.
"""

import sys
from pathlib import Path

import tfmini

sys.path.insert(0, str(Path(__file__).with_name("site")))

project, release = "tfmini", tfmini.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.linkcode",
    "sphinx_copybutton",
    "manual_pages",
    "manual_reference",
    "manual_apps",
]
myst_heading_anchors = 3
smartquotes = False  # it would turn --force into a dash

default_role = "literal"  # what backticks mean in a docstring
autoclass_content = "both"  # a family of layers tells its shared settings in __init__
autodoc_typehints = "none"  # most say Any, and the docstrings say more
autodoc_docstring_signature = False  # "max(0, z), with slope 0 at 0" is a formula
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"tfmini {release}"
html_static_path = ["site/static"]
html_css_files = ["manual.css"]
html_favicon = "site/static/icon.svg"
html_show_copyright = html_show_sourcelink = html_domain_indices = False
html_theme_options = {
    "top_of_page_buttons": [],
    "light_css_variables": {"color-brand-primary": "#984B20", "color-brand-content": "#984B20"},
    "dark_css_variables": {"color-brand-primary": "#F0A070", "color-brand-content": "#F0A070"},
}
