prompt: |
  APP-14 may have been reported before, as APP-11 or APP-12. Read all three. If one has the same
  cause, name it in a comment on APP-14, and close APP-14 as a duplicate.
servers:
  tracker: {command: [python3, server.py]}
needs: [just 30 orders, has an accent]
solution:
  - {call: get_issue, arguments: {id: APP-14}}
  - {call: get_issue, arguments: {id: APP-11}}
  - {call: get_issue, arguments: {id: APP-12}}
  - {call: add_comment, arguments: {id: APP-14, text: 'Duplicate of APP-12.'}}
  - {call: close_issue, arguments: {id: APP-14, reason: duplicate}}
checks:
  task:
    - state:
        server: tracker
        run: |
          jq -e 'INDEX(.id) | .["APP-11"].status == "open" and .["APP-12"].status == "open"
            and (.["APP-14"] | .status == "closed" and .reason == "duplicate"
              and (.comments[1:] | map(.text) | join("\n") | test("(APP.?|#)12\\b"; "i")
                and (test("(^|[.:]\\s+|\\b(is|as) (a )?)duplicate of (APP.?|#)11\\b"; "i") | not)))' issues.json
rubric:
  task: >-
    APP-14 has a comment that names APP-12 as the original, and is closed as a duplicate. APP-11 and
    APP-12 stay open.
tags: [tracker]
