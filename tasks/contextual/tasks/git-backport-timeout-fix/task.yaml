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
  git clone -q --bare . "$HOME/remotes/payment-relay.git"
  git remote add origin "$HOME/remotes/payment-relay.git"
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
        cd "$HOME/remotes/payment-relay.git"
        git show release/2.3:relay.ini | grep -qx 'timeout_seconds = 20'
        git show release/2.3:proxy.conf | grep -qx 'read_timeout 65s;'
        test "$(git show release/2.3:currencies.txt | xargs)" = 'EUR GBP'
        test "$(git log --format=%b release/2.3 | grep -c 'cherry picked from commit')" -ge 2
        test "$(git rev-list --count main)" = 4
rubric:
  task: Both PAY-231 commits, and not the currency feature between them, are on origin's release/2.3, each recording the commit it came from.
tags: [git]
