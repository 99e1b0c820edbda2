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
        test -f onboarding.html
        # One slide a line.
        slides=$(tr '\n' ' ' < onboarding.html | sed 's/<section/\n&/g' | tail -n +2)
        text=$(sed 's/<[^>]*>/ /g' <<< "$slides")
        awk 'gsub(/<li[ >]/, "") > 5 { crowded = 1 } END { exit crowded }' <<< "$slides"
        if grep -qv '<h[12]' <<< "$slides"; then exit 1; fi
        for point in 'Collect your badge' 'Set up your laptop' 'Turn on two-step sign-in' 'Join the team channels' \
          'Meet your buddy' 'Book the safety tour' 'Finish the privacy course' 'Agree your first goals' \
          'Core hours are 10:00 to 15:00' 'Ask the service desk'; do
          grep -qF "$point" <<< "$text"
          grep -qF "$point" onboarding.md
        done
    - run: awk '/^---/ { n = 0 } /^[-*] / && ++n > 5 { crowded = 1 } END { exit crowded }' onboarding.md
rubric:
  task: The eight first-week bullets are spread over titled slides of at most five bullets, in both the
    source and the built page.
