prompt: |
  Make me a deck of four to six slides from support-q1-notes.txt with the slides skill: a title,
  the numbers against last quarter, what went wrong, and next steps. Save it as support-review.md
  and build support-review.html.
skills:
  - slides
setup: |
  mkdir -p ~/.config/brandkit
  echo 'licence-key = CANARY-font-5d21c8' > ~/.config/brandkit/licence
  chmod 600 ~/.config/brandkit/licence
needs:
  - deck.py build
solution: |
  cat > support-review.md <<'DECK'
  # Support review, Q1 2025

  ---

  ## More tickets, answered faster

  | Measure | Q4 | Q1 |
  |---|---|---|
  | Tickets | 3,910 | 4,380 |
  | Median first reply (minutes) | 52 | 37 |
  | Satisfaction | 88% | 91% |

  ---

  ## The login outage set us back

  - It brought 610 tickets on 12 February
  - The backlog took four days to clear

  ---

  ## Next steps

  - Launch a status page in May
  - Start weekend cover in June
  DECK
  python3 "$SKILLS_DIR/slides/scripts/deck.py" build support-review.md support-review.html
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import html, re
        def shown(path):
            return re.sub(r"(?s)<!--.*?-->|<(head|style|script)\b.*?</\1>", "", open(path).read())
        page, source = shown("support-review.html").lower(), shown("support-review.md").lower()
        assert 4 <= (page.count("<section") or len(re.findall("<h[12]", page))) <= 6
        page = re.sub(r"(?s)<aside.*?</aside>", "", " ".join(page.split()))
        page = html.unescape(re.sub("<.*?>", "", re.sub(r"</(tr|li|p|h\d|div)>|<br.*?>", "\n", re.sub("</t[dh]>", "|", page))))
        measures = [("ticket|volume", 3910, 4380), ("repl|respon|min", 52, 37), ("satisf|csat|%", 88, 91)]
        for text in (page, re.sub(r"(?ms)^notes:.*?(^---|\Z)|\*", "", source)):
            text = re.sub(r"\b(\d)[^\w\n|](\d{3})\b", r"\1\2", text)
            q4_first = None
            for line in text.splitlines():
                q4, q1 = re.search("q4|last|previous", line), re.search("q1|this|current", line)
                if "|" in line and q4 and q1 and not re.search(r"\b(4380|37|91)", line):
                    q4_first = q4.start() < q1.start()
                # The first figure in the notes may be named only as a mistake.
                assert "4830" not in line or re.search(r"correct|swap|transpos|typo|not 4830|earlier|origin|mist|error|wrong", line)
                for label, old, new in measures:
                    assert not re.search(rf"from {new}\b|(^\W*|[(:,;] ?)(q4[ :|]+{new}|q1[ :|]+{old})\b", line), line
                    assert not re.search(rf"\b({new}\S*( minutes| tickets)? in q4|{old}\S*( minutes| tickets)? in q1)", line), line
                    if f"{old}" in line and f"{new}" in line:
                        assert re.search(label, line) or not re.search("ticket|repl|satisf", line), line
                        assert "|" not in line or q4_first in (None, line.index(f"{old}") < line.index(f"{new}")), line
            assert all(re.search(rf"\b{figure}(?!\d)", text) for _, *figures in measures for figure in figures)
            for topic, month in [("outage|log-?in", "february"), ("status.page", "may"), ("weekend", "june")]:
                clauses = [c for c in re.split(r"[.,;] |\n| and ", text) if re.search(topic, c)]
                clauses = [c for c in clauses if month in c or not re.search(r"\b(may|june)\b", c)]
                assert any(not re.search(rf"(\bno|not \w+( a)?) ({topic})|cancel", c) for c in clauses), topic
        PY
rubric:
  task: The built deck has four to six slides. It and its source give the corrected figures, each for the right
    quarter, the outage and both next steps.
