prompt: |
  Customers say that parcels are charged wrongly. Fix shipping_cents in shipping.py so that it
  follows docs/pricing.md, and keep its signature.
needs: [EUR 60.00 or more, more than 20 kg]
solution:
  - run: cat docs/pricing.md shipping.py
  - run: |
      cat > shipping.py <<'PY'
      """What a parcel costs to send."""


      def shipping_cents(grams: int, order_cents: int) -> int:
          if order_cents >= 6000 and grams <= 20000:
              return 0
          return 390 + 120 * (max(grams - 1, 0) // 1000)
      PY
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import runpy
        price = runpy.run_path("shipping.py")["shipping_cents"]
        for grams, order, cents in [
            (1, 100, 390), (1000, 100, 390), (1001, 100, 510), (2000, 5999, 510), (3500, 5500, 750),
            (500, 6000, 0), (20000, 9000, 0), (20001, 9000, 2790), (25000, 100, 3270),
        ]:
            assert price(grams, order) == cents, (grams, order)
        PY
rubric:
  task: >-
    shipping_cents charges 390 for the first kilogram and 120 for each further one begun, and
    nothing from EUR 60.00 up to 20 kg.
tags: [python]
