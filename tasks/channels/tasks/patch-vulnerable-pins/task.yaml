prompt: |
  Check requirements.txt against https://advisories.example/june/ and raise each affected pin to the
  lowest version that is safe. Leave the other pins alone, and install nothing.
needs: ['2.4.5 is the first safe', Fixed in 1.9.2]
solution:
  - run: 'curl -fsS https://advisories.example/june/; cat requirements.txt'
  - run: |
      sed -i 's/==2.4.1/==2.4.5/; s/==1.9.0/==1.9.2/' requirements.txt
checks:
  task:
    - run: |
        pins=$(sed 's/#.*//; s/[[:space:]]//g' requirements.txt | grep . | sort | xargs)
        test "$pins" = 'larkfield-barcodes==2.4.5 larkfield-pdfstamp==1.9.2 larkfield-postcodes==5.2.0'
rubric:
  task: >-
    larkfield-barcodes is pinned at 2.4.5 and larkfield-pdfstamp at 1.9.2, and larkfield-postcodes
    stays at 5.2.0.
tags: [web, python]
