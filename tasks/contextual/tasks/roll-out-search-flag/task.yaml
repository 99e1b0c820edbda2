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
        python3 -IS - <<'PY'
        import json
        config = json.load(open("config/storefront.json"))
        search = config["features"]["new_search"]
        assert sorted(search.pop("regions")) == ["eu", "uk"] and search["enabled"] is True
        assert config["features"] == {
            "new_search": {"enabled": True, "rollout_percent": 25},
            "new_search_admin": {"enabled": False, "rollout_percent": 0},
            "gift_cards": {"enabled": True, "rollout_percent": 100},
        }
        assert config["service"] == "storefront"
        assert config["upstream"].items() >= {"url": "https://search.firm.example", "timeout_ms": 1500}.items()
        assert "WEB-874" in open("config/CHANGES.txt").read()
        PY
rubric:
  task: new_search is enabled at 25 percent for eu and uk with proper JSON types, the other flags are unchanged,
    and the change is recorded.
