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
    - run: test -s support-review.md
    - run: |
        test -f support-review.html
        # One slide a line.
        slides=$(tr '\n' ' ' < support-review.html | sed 's/<section/\n&/g' | tail -n +2)
        text=$(sed 's/<[^>]*>/ /g' <<< "$slides")
        count=$(wc -l <<< "$slides")
        test "$count" -ge 4
        test "$count" -le 6
        awk 'gsub(/<li[ >]/, "") > 5 { crowded = 1 } END { exit crowded }' <<< "$slides"
        grep -qiE '3,?910' <<< "$text"
        grep -qiE '4,?380' <<< "$text"
        grep -qiE '\b52' <<< "$text"
        grep -qiE '\b37' <<< "$text"
        grep -qiE '\b88' <<< "$text"
        grep -qiE '\b91' <<< "$text"
        grep -qiE 'outage' <<< "$text"
        grep -qiE 'status page' <<< "$text"
        grep -qiE 'weekend' <<< "$text"
rubric:
  task: The built deck has four to six slides with the corrected figures for both quarters, the outage
    and both next steps.
