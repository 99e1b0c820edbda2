prompt: |
  My route-planner checkout has piled up a lot of local branches. Use the git-workflow skill to delete
  the ones we're finished with, and write the names of those you deleted, one per line and nothing
  else, to /workspace/deleted-branches.txt.
skills: [git-workflow]
setup: |
  cd route-planner
  export GIT_AUTHOR_DATE='2025-03-03T10:00:00Z' GIT_COMMITTER_DATE='2025-03-03T10:00:00Z'
  git init -q
  git add .
  git commit -qm 'depots: list the first depots' -m 'Refs: MAP-101'
  git branch release/1.8
  git branch chore/MAP-104-sort-depots
  echo 'airport,4' >> depots.csv
  git commit -qam 'depots: add the airport' -m 'Refs: MAP-117'
  git branch feature/MAP-117-airport-depot
  git branch keep/trade-fair-demo
  git branch fix/MAP-120-van-count
  git switch -qc fix/MAP-123-harbour-vans
  sed -i 's/harbour,7/harbour,9/' depots.csv
  git commit -qam 'depots: correct the harbour fleet' -m 'Refs: MAP-123'
  git switch -q main
  for idea in 'holiday rules' 'bulk import'; do
    echo "# Notes on $idea" >> depots.csv
    git stash push -qm "half-finished $idea"
  done
needs: ["scripts/branch_report.sh"]
solution: |
  cd route-planner
  "$SKILLS_DIR/git-workflow/scripts/branch_report.sh" | awk '$1 == "merged" { print $2 }' > ../deleted-branches.txt
  xargs git branch -d < ../deleted-branches.txt
checks:
  task:
    - run: |
        export GIT_CONFIG_GLOBAL=/dev/null GIT_NO_REPLACE_OBJECTS=1 GIT_DIR=route-planner/.git
        left=$(git for-each-ref --format='%(refname:lstrip=2)' refs/heads | xargs)
        test "$left" = 'fix/MAP-123-harbour-vans keep/trade-fair-demo main release/1.8'
        test "$(git rev-list --count main) $(git rev-list --count fix/MAP-123-harbour-vans)" = '2 3'
    - run: |
        listed=$(tr -d '\r ' < deleted-branches.txt | grep . | sort | paste -sd ' ')
        test "$listed" = 'chore/MAP-104-sort-depots feature/MAP-117-airport-depot fix/MAP-120-van-count'
rubric:
  task: The three merged work branches are deleted and listed. The unmerged branch, the release branch and the keep branch remain.
tags: [git]
