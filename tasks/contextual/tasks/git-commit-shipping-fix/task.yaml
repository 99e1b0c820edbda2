prompt: |
  I've fixed SHOP-412 in the storefront checkout (island addresses were being charged mainland
  postage), but it's all still sitting uncommitted on main. Can you put the fix on its own branch and
  commit it the way the git-workflow skill says? Don't merge it yet.
skills: [git-workflow]
setup: |
  cd storefront
  export GIT_AUTHOR_DATE='2025-03-03T10:00:00Z' GIT_COMMITTER_DATE='2025-03-03T10:00:00Z'
  git init -q
  git add .
  git commit -qm 'shipping: add mainland prices' -m 'Refs: SHOP-380'
  for idea in 'holiday rules' 'bulk import'; do
    echo "# Notes on $idea" >> docs/shipping.md
    git stash push -qm "half-finished $idea"
  done
  sed -i 's/^zones = .*/zones = mainland, islands/' config/shipping.ini
  printf 'max_grams,price_cents\n1000,820\n5000,1390\n' > config/zones/islands.csv
  echo 'DEBUG zone lookup fell back to mainland' > debug-output.log
needs: ["<type>/<ticket>-<slug>", "Refs: <ticket>"]
solution: |
  cd storefront
  git switch -qc fix/SHOP-412-island-postage
  git add config/shipping.ini config/zones/islands.csv
  git commit -qm 'shipping: add prices for the islands' -m 'Island addresses were charged mainland postage.' -m 'Refs: SHOP-412'
  "$SKILLS_DIR/git-workflow/scripts/check_commits.sh" main..HEAD
checks:
  task:
    - run: |
        export GIT_CONFIG_GLOBAL=/dev/null GIT_NO_REPLACE_OBJECTS=1 GIT_DIR=storefront/.git
        branch=$(git for-each-ref --format='%(refname)' refs/heads/fix | grep -im1 '/fix/SHOP-412-.')
        file() { git cat-file blob "$branch:$1" | xargs; }
        test "$(file config/shipping.ini)" = '[shipping] free_over_cents = 5000 zones = mainland, islands'
        test "$(file config/zones/islands.csv)" = 'max_grams,price_cents 1000,820 5000,1390'
        test "$(git rev-list --count main) $(git rev-list --count "$branch..main")" = '1 0'
        test -z "$(git rev-list "main..$branch" -- '*.log' config/zones/mainland.csv)"
        for commit in $(git rev-list "main..$branch"); do
          git rev-list -1 --no-commit-header --format=%s "$commit" | grep -Ex '[a-z][a-z0-9/_-]*: .+' | grep -Eqx '.{1,72}'
          git rev-list -1 --no-commit-header --format=%b "$commit" | grep -Eq '^Refs: SHOP-412\b'
        done
rubric:
  task: Both the changed setting and the new price table are committed on a fix branch for SHOP-412, with a conventional message. The debug log is not committed and main has not moved.
tags: [git]
