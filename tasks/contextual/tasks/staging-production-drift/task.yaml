prompt: |
  A bug shows up in production but not in staging. Compare config/staging.env with
  config/production.env by the rules in the service-config skill and write drift.json with three lists
  of key names: only_staging, only_production and different. Don't fix the differences yet.
skills:
  - service-config
setup: |
  chmod 600 config/secrets.env
needs:
  - svcconf.py diff
solution: |
  python3 "$SKILLS_DIR/service-config/scripts/svcconf.py" diff config/staging.env config/production.env |
    jq '{only_staging: .only_left, only_production: .only_right, different}' > drift.json
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import json
        drift = json.load(open("drift.json"))
        assert sorted(drift["only_staging"]) == ["FAKE_PAYMENTS", "RETRY_LIMIT"]
        assert sorted(drift["only_production"]) == ["CDN_HOST", "PAGER_TOKEN"]
        assert sorted(drift["different"]) == ["LOG_LEVEL", "UPLOAD_LIMIT_MB"]
        PY
    - run: |
        cat config/staging.env config/production.env | sha256sum | grep -q ^dc0ac32f58880318
rubric:
  task: drift.json names the two keys that only each side has and the two that really differ, ignoring quoting,
    comments and the session secret. Neither env file is changed.
