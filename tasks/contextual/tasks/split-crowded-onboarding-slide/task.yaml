prompt: |
  One slide in onboarding.md is far too crowded. Split it so the deck meets the limits in the
  slides skill, without dropping or rewording any bullet, then build onboarding.html.
skills:
  - slides
setup: |
  chmod 644 onboarding.md
needs:
  - deck.py build
  - at most five bullets
solution: |
  sed -i 's/^## Your first week$/## Your first week: equipment and access/
          s/^- Meet your buddy.*/\n---\n\n## Your first week: people and training\n\n&/' onboarding.md
  python3 "$SKILLS_DIR/slides/scripts/deck.py" build onboarding.md onboarding.html
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import re
        def shown(path):
            return re.sub(r"(?s)<!--.*?-->|<(head|style|script)\b.*?</\1>", "", open(path).read())
        bullets = ["Core hours are 10:00 to 15:00", "Decisions are written down", "Collect your badge from reception",
                   "Set up your laptop", "Turn on two-step sign-in", "Join the team channels", "Meet your buddy for lunch",
                   "Book the safety tour", "Finish the privacy course", "Agree your first goals with your manager"]
        def check(slides, title, bullet):
            found = [re.findall(bullet, slide) for slide in slides]
            assert max(map(len, found)) <= 5 and all(0 < len(re.search(title, slide)[1].strip()) <= 60 for slide in slides)
            assert sorted(" ".join(re.sub(r"<.*?>|\*", "", text).split()) for text in sum(found, [])) == sorted(bullets)
            assert "Welcome to Marrowgate" in slides[0] and "Ask the service desk" in "".join(slides)
        slides = [slide.split("\nNotes:")[0] for slide in re.split(r"(?m)^--- *$", shown("onboarding.md")) if slide.strip()]
        check(slides, r"(?m)^##? (.*)", r"(?m)^ *[-*] (.*)")
        page = shown("onboarding.html")
        check(page.split("<section")[1:] or re.split("(?=<h[12])", page)[1:], r"(?s)<h[12].*?>(.*?)</h", r"(?s)<li\b.*?>(.*?)</li>")
        PY
rubric:
  task: The eight first-week bullets are spread, word for word, over slides of at most five bullets with titles
    of at most 60 characters, in both the source and the built page. The other slides stay.
