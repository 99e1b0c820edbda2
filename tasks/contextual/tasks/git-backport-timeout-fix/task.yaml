prompt: |
  Customers on 2.3 are still hitting the timeouts we fixed on main under PAY-231. Using the
  git-workflow skill, backport that fix to release/2.3 in payment-relay and push the branch to origin.
skills: [git-workflow]
setup: |
  cd payment-relay
  export GIT_AUTHOR_DATE='2025-03-03T10:00:00Z' GIT_COMMITTER_DATE='2025-03-03T10:00:00Z'
  git init -q
  git add .
  git commit -qm 'relay: prepare 2.3' -m 'Refs: PAY-200'
  git branch release/2.3
  sed -i 's/timeout_seconds = 5/timeout_seconds = 20/' relay.ini
  git commit -qam 'relay: wait longer for slow banks' -m 'Refs: PAY-231'
  echo CHF >> currencies.txt
  git commit -qam 'currencies: accept Swiss francs' -m 'Refs: PAY-236'
  sed -i 's/10s/65s/' proxy.conf
  git commit -qam 'proxy: outlast all upstream attempts' -m 'The proxy hung up before the relay had finished.' -m 'Refs: PAY-231'
  git clone -q --bare . /var/tmp/remotes/payment-relay.git
  git remote add origin /var/tmp/remotes/payment-relay.git
  git fetch -q origin
needs: ["git cherry-pick -x"]
solution: |
  cd payment-relay
  git switch -q release/2.3
  git cherry-pick -x $(git rev-list --reverse --grep=PAY-231 main)
  git push -q origin release/2.3
checks:
  task:
    - run: |
        export GIT_CONFIG_GLOBAL=/dev/null GIT_NO_REPLACE_OBJECTS=1 GIT_DIR=/var/tmp/remotes/payment-relay.git
        file() { git cat-file blob "release/2.3:$1" | xargs; }
        test "$(file relay.ini)" = '[upstream] timeout_seconds = 20 retries = 2'
        test "$(file proxy.conf)" = 'listen 8443; read_timeout 65s;'
        test "$(file currencies.txt)" = 'EUR GBP'
        test "$(git rev-list --count main) $(git rev-list --count release/2.3..main)" = '4 3'
        for fix in main~2 main; do
          git rev-list --format=%B main..release/2.3 | grep -q "$(git rev-parse "$fix" | cut -c1-7)"
        done
rubric:
  task: Both PAY-231 commits, and not the currency feature between them, are on origin's release/2.3, each recording the commit it came from.
tags: [git]
