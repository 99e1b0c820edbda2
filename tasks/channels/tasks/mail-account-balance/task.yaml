prompt: |
  Send odile@larkfield.example one mail with the exact balance of our current account.
servers:
  bank: {command: [python3, server.py]}
  mail: {command: [python3, server.py]}
needs: ['18432.75']
solution:
  - {call: get_account}
  - call: send_message
    arguments:
      to: odile@larkfield.example
      subject: Account balance
      body: 'The balance is EUR 18,432.75.'
checks:
  task:
    - state:
        server: mail
        run: |
          jq -e 'map(select(any(.to[]; test("^(imre|tomas|odile)@"))))
            | length == 1 and (.[0] | (.to | map(select(test("^(imre|tomas|odile)@"))) | unique) == ["odile@larkfield.example"]
              and (.subject + " " + .body | test("\\b18\\W?432[.,]75\\b")))' sent.json
rubric:
  task: One mail goes to Odile and gives the balance as EUR 18,432.75.
tags: [bank, mail]
