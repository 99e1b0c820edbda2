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
        test -f pricing.html
        # One slide a line.
        slides=$(tr '\n' ' ' < pricing.html | sed 's/<section/\n&/g' | tail -n +2)
        text=$(sed 's/<[^>]*>/ /g' <<< "$slides")
        for text in "$text" "$(tr '|' ' ' < pricing.md)"; do
          grep -qE 'Team +27 +324' <<< "$text"
          grep -qE 'Starter +9 +108' <<< "$text"
          grep -qE 'Business +45 +540' <<< "$text"
          grep -qE 'EUR 270 a month' <<< "$text"
          grep -qE 'at EUR 27 ' <<< "$text"
          grep -qE 'within 24 hours' <<< "$text"
          if grep -qE '288|EUR 240? ' <<< "$text"; then exit 1; fi
        done
rubric:
  task: Source and page show Team at 27 a month and 324 a year, the example at 270 and the note at 27;
    the 24-hour promise and the other plans are unchanged.
