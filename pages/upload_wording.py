"""What the readers of files advise, in the words of the upload form in place of the API's."""

import re

ON_THE_FORM = {
    r"Give date_order: dmy, mdy or ymd": "Choose the order under Dates",
    r"Import it with import_cases": "Upload it under Test cases",
    r"Import it with import_issues": "Upload it under Issues",
    r"pass encoding utf-16le or utf-16be \(--encoding\)": "choose UTF-16 under Encoding",
    r"pass encoding \(--encoding\), such as windows-1252 or windows-1250": (
        "choose it under Encoding, such as Western European"
    ),
    r"give sheet \(--sheet\)": "type its name under Sheet",
    r"with sheet \(--sheet\)": "under Sheet",
    r"with source \(--source\)": "under Source",
    r"give match_by=(\w+) \(--match-by \w+\)": r"choose “\1” under Match by",
    r"include_confidential \(--include-confidential\) brings it in": (
        "Tick “Include confidential issues” to bring it in"
    ),
}


def in_form_words(text: str) -> str:
    for advice, reworded in ON_THE_FORM.items():
        text = re.sub(advice, reworded, text)
    return text
