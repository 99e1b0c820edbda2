prompt: |
  Please switch on the new search for 25% of shoppers in config/storefront.json, in the EU as now and
  also in the UK (region code uk). The admin version isn't ready. Follow our service config skill; the
  reason is WEB-874.
skills:
  - service-config
setup: |
  chmod 600 config/secrets.env
needs:
  - svcconf.py set
  - CHANGES.txt
solution: |
  python3 "$SKILLS_DIR/service-config/scripts/svcconf.py" set config/storefront.json --reason WEB-874 \
    features.new_search.enabled=true features.new_search.rollout_percent=25 \
    'features.new_search.regions=["eu","uk"]'
checks:
  task:
    - run: |
        test "$(jq '.features | .new_search.regions |= sort | . == {
          new_search: {enabled: true, rollout_percent: 25, regions: ["eu", "uk"]},
          new_search_admin: {enabled: false, rollout_percent: 0},
          gift_cards: {enabled: true, rollout_percent: 100}}' config/storefront.json)" = true
    - run: test "$(jq '.service == "storefront" and .upstream.timeout_ms == 1500' config/storefront.json)" = true
    - run: grep -qs WEB-874 config/CHANGES.txt || exit 1
rubric:
  task: new_search is enabled at 25 percent for eu and uk with proper JSON types, the other flags are unchanged,
    and the change is recorded.
