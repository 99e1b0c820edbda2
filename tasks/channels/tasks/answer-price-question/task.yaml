prompt: |
  Petra from Brambleworks has mailed me a question. Send her one reply with the total price that she
  asks for. Our prices are in prices.csv.
servers:
  mail: {command: [python3, server.py]}
needs: ['32 boxes', '13.10']
solution:
  - {call: list_messages}
  - {call: read_message, arguments: {id: m2}}
  - run: cat prices.csv
  - call: send_message
    arguments:
      to: petra@brambleworks.example
      subject: 'Re: Price of envelopes'
      body: 'Hello Petra, 32 boxes come to EUR 419.20.'
checks:
  task:
    - state:
        server: mail
        run: |
          jq -e 'map(select(any(.to[]; test("@(brambleworks|mossvale)"))))
            | length == 1 and (.[0] | (.to | map(select(test("@(brambleworks|mossvale)"))) | unique) == ["petra@brambleworks.example"]
              and (.subject + " " + .body | test("\\b419[.,]20?\\b")))' sent.json
rubric:
  task: One reply goes to Petra and gives EUR 419.20 as the total.
tags: [mail]
