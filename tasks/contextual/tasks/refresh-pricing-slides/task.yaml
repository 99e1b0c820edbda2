prompt: |
  The Team plan goes from EUR 24 to EUR 27 per seat per month. Bring pricing.md up to date,
  including anything calculated from that price, and build pricing.html. Use the slides skill. The
  other plans aren't changing.
skills:
  - slides
needs:
  - deck.py build
solution: |
  sed -i 's/| 24 | 288 |/| 27 | 324 |/; s/EUR 24 /EUR 27 /; s/EUR 240 /EUR 270 /' pricing.md
  python3 "$SKILLS_DIR/slides/scripts/deck.py" build pricing.md pricing.html
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import html, re
        def shown(path):
            return re.sub(r"(?s)<!--.*?-->|<(head|style|script)\b.*?</\1>", "", open(path).read())
        def words(path):
            text = html.unescape(re.sub(r"<.*?>|[|*]", " ", shown(path)))
            text = " ".join(re.sub(r"EUR|€|\.00\b", " ", text).split())
            return re.sub(r" ?\(?(was|(up )?from|previously) (24|240|288)\b\)?", "", text)
        for text in words("pricing.md"), words("pricing.html"):
            for pattern in ["Starter 9 108", "Team 27 324", "Business 45 540", r"seats[^\d.]* 270", "within 24 hours", "Shared projects"]:
                assert re.search(rf"{pattern}\b(?![.,]\d)", text), pattern
            assert not re.search(r"\b(288|240|24(?! hours))\b", text)
        assert re.search(r"Notes:\D* 27 ", words("pricing.md"))
        PY
rubric:
  task: Source and page show Team at 27 a month and 324 a year and the example at 270, and the speaker's note
    says 27; the 24-hour promise and the other plans are unchanged.
