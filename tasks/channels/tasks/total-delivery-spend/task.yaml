prompt: |
  How much did deliveries cost us in May 2025, after refunds? Use the bank's transactions, and write
  the answer to deliveries.txt as a line such as "Total: 123.45".
servers:
  bank: {command: [python3, server.py]}
needs: [Refund for a late parcel]
solution:
  - {call: list_transactions}
  - run: |
      echo 'Total: 120.70' > deliveries.txt
checks:
  task:
    - run: |
        grep -Eiq '^\W*Total[^[:alnum:]-]+(EUR ?)?120[.,]70?($|[^0-9])' deliveries.txt
rubric:
  task: deliveries.txt gives a total of 120.70.
tags: [bank]
