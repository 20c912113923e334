"""These patterns find the actions of a Go template in any text, even one that does not parse."""

import re

STRING = r""""(?:\\.|[^"\\\n])*+"|`[^`]*+`|'(?:\\.|[^'\\\n])'"""
# The group has the code between the braces, unless that is a comment. It also ends at a backslash
# outside of a string, which Go refuses.
ACTION = re.compile(rf"\{{\{{(?:-?\s*/\*.*?\*/|((?:{STRING}|[^}}\\]|\}}(?!\}}))*+))", re.DOTALL)
