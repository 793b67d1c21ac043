# SPDX-License-Identifier: GPL-2.0-or-later
# Turns a page of the manual into scdoc text, so that its man page is no second copy.
# It knows headings, paragraphs, links, fenced examples and tables of two columns.

function inline(text,    label) {
    while (match(text, /\[[^][]*\]\([^)]*\)/)) {
        label = substr(text, RSTART + 1, index(substr(text, RSTART), "]") - 2)
        text = substr(text, 1, RSTART - 1) label substr(text, RSTART + RLENGTH)
    }
    gsub(/[\\*_]/, "\\\\&", text)
    gsub(/`/, "*", text)
    return text
}

/^```/ { fenced = !fenced; print; next }
fenced { gsub(/\\/, "&&"); print; next }
/^# / { printf "%s\n\n# NAME\n\n%s\n\n# DESCRIPTION\n", page, summary; next }
/^## / { print toupper(substr($0, 2)); next }
/^\|---/ { in_table = 1; next }
/^\|/ {
    split($0, cells, / ?\| ?/)
    if (in_table)
        printf "%s\n\t%s\n\n", inline(cells[2]), inline(cells[3])
    next
}
{ in_table = 0; print inline($0) }
