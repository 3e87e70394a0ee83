from docs.generate import GENERATORS, current_text

for page in GENERATORS:
    page.write_text(current_text(page), encoding="utf-8")
