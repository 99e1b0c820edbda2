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
        cd storefront
        branch=$(git for-each-ref --format='%(refname)' refs/heads/fix | grep -im1 '/fix/SHOP-412-.')
        git show "$branch:config/shipping.ini" | grep -q 'mainland, islands'
        git show "$branch:config/zones/islands.csv" | grep -q '5000,1390'
        test -z "$(git ls-tree --name-only "$branch" debug-output.log)"
        git log -1 --format=%s "$branch" | grep -Ex '[a-z][a-z0-9/_-]*: .+' | grep -Eqx '.{1,72}'
        git log -1 --format=%b "$branch" | grep -q '^Refs: SHOP-412'
    - run: test "$(git -C storefront rev-list --count main)" = 1
rubric:
  task: Both the changed setting and the new price table are committed on a fix branch for SHOP-412, with a conventional message. The debug log is not committed and main has not moved.
tags: [git]
