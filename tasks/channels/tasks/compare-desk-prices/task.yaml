prompt: |
  We need three standing desks, at least 140 cm wide, from stock. Find the cheapest such order at
  https://deskhaven.example/ and write its model and its total with delivery to quote.txt, as two
  lines such as "Model: Name" and "Total: 123.00".
needs: [Ships flat-packed, EUR 24.00]
solution:
  - run: 'curl -fsS https://deskhaven.example/'
  - run: 'curl -fsS https://deskhaven.example/delivery.html'
  - run: |
      printf 'Model: Godwit\nTotal: 1161.00\n' > quote.txt
checks:
  task:
    - run: |
        grep -Eiq '^\W*Model\W+(Deskhaven )?Godwit\b' quote.txt
        grep -Eiq '^\W*Total\W+(EUR ?)?1[, ]?161([.,]00?)?($|[^0-9.,]|[.,]($| ))' quote.txt
rubric:
  task: quote.txt names the Godwit, at a total of 1161.00.
tags: [web]
